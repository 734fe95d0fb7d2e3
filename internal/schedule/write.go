package schedule

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"time"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// grantDelay is how long an account or a permission that the same apply made may take to work.
const grantDelay = 30 * time.Second

// persistently is gcp.Poll that also waits out the refusals that a new grant, or someone else's change, may end.
func persistently(ctx context.Context, check func() (done bool, err error)) error {
	var refusedSince time.Time
	return gcp.Poll(ctx, func() (bool, error) {
		done, err := check()
		if gcp.IsDenied(err) || gcp.IsWrongState(err) || gcp.IsNotFound(err) {
			if refusedSince = cmp.Or(refusedSince, time.Now()); time.Since(refusedSince) < grantDelay {
				return false, nil
			}
		}
		return done, err
	})
}

// persist is persistently for a step that is safe to repeat after an error.
func persist(ctx context.Context, step func() error) error {
	return persistently(ctx, func() (bool, error) { return true, step() })
}

const parkedMark = "terraform-provider-dataflow: on its way to being paused; launches nothing"

// parked stands in for a schedule until it is paused, since Scheduler enables each that it creates or repairs.
// It is not due for a year, and its request names no job.
func parked(wanted *Held) *Held {
	held, target, past := *wanted, *wanted.HttpTarget, time.Now().UTC().AddDate(0, 0, -2)
	target.Body = base64.StdEncoding.EncodeToString([]byte("{}"))
	held.Description, held.HttpTarget = parkedMark, &target
	held.Schedule, held.TimeZone = fmt.Sprintf("0 0 %d %d *", past.Day(), past.Month()), "UTC"
	return &held
}

// IsParked reports whether a schedule is such a stand-in.
func IsParked(held *Held) bool { return held.Description == parkedMark }

// Write is one create or update.
type Write struct {
	Client *gcp.Client
	Ref    gcp.Ref
	Wanted *Held
	Paused bool
	// KeepsPause is for a plan that showed no resumption. Paused is then set if someone has paused the schedule since.
	KeepsPause bool
	// Owned says that a schedule of this name is the resource's. A create sets it once it may have made one.
	Owned bool
	// Held is the schedule as it was last seen, or nil.
	Held *Held
	// Found is the schedule as it was first seen, or nil.
	Found *Held
}

// maxSteps is twice what the longest way takes.
const maxSteps = 6

// Do brings the schedule from whatever state it is in to the wanted one. It never fires as something in between.
func (w *Write) Do(ctx context.Context) error {
	looked := false
	return persist(ctx, func() (err error) {
		if w.Held, err = w.Client.Schedule(ctx, w.Ref); err != nil {
			return err
		} else if !looked {
			w.Found, looked = w.Held, true
		}
		if w.Held != nil && !w.Owned && !IsParked(w.Held) {
			return w.taken()
		}
		w.Owned, w.Paused = w.Owned || w.Held != nil, w.Paused || (w.KeepsPause && StateOf(w.Held) == Paused)
		current := w.Held != nil && maps.Equal(FieldsOf(w.Held), FieldsOf(w.Wanted))
		for range maxSteps {
			var next *Held
			switch state := StateOf(w.Held); {
			case w.Held == nil:
				next, err = w.create(ctx)
				current = !w.Paused
			case w.Paused && state == Enabled:
				next, err = w.Client.PauseSchedule(ctx, w.Ref)
			case w.Paused && state != Paused:
				next, err = w.Client.UpdateSchedule(ctx, parked(w.Wanted))
				current = false
			case !current || (state != Enabled && state != Paused):
				next, err = w.Client.UpdateSchedule(ctx, w.Wanted)
				current = true
			case !w.Paused && state == Paused:
				next, err = w.Client.ResumeSchedule(ctx, w.Ref)
			default:
				return nil
			}
			if err != nil {
				return err
			}
			w.Held = next
		}
		return problem.New("Schedule "+w.Ref.ID+" does not recover", "Scheduler keeps it in the state %s. Check that the project's billing "+
			"and the Cloud Scheduler API are on, or make it anew with `terraform apply -replace`.", w.Held.State)
	})
}

// StateOf takes a schedule that does not tell its state for enabled, which is all that Scheduler creates.
func StateOf(held *Held) string { return cmp.Or(cmp.Or(held, &Held{}).State, Enabled) }

func (w *Write) create(ctx context.Context) (*Held, error) {
	first := w.Wanted
	if w.Paused {
		first = parked(first)
	}
	created, err := w.Client.CreateSchedule(ctx, w.Ref.Location, first)
	w.Owned = w.Owned || err == nil || gcp.IsUnclear(err) || ctx.Err() != nil
	if !gcp.IsNameTaken(err) {
		return created, err
	}
	switch holder, readErr := w.Client.Schedule(ctx, w.Ref); {
	case readErr != nil:
		return nil, readErr
	case holder != nil && w.Owned: // An earlier request has arrived late.
		return holder, nil
	case holder != nil:
		return nil, w.taken()
	}
	return nil, problem.New("Schedule's name is not free", "Scheduler has no schedule %s, yet refuses to create it. It may keep the name "+
		"of a deleted one. Try again later, or choose another `name`.\n\n%w", w.Ref.Path("jobs"), err).At("name")
}

func (w *Write) taken() error {
	return problem.New("Schedule "+w.Ref.ID+" already exists", "It was left as it is. If it is this resource's, as after an apply that "+
		"was killed, import it:\n\n  terraform import ADDRESS %s\n\nOtherwise choose another `name`.", w.Ref.Path("jobs")).At("name")
}

// Delete deletes a schedule, unless it is gone already.
func Delete(ctx context.Context, client *gcp.Client, ref gcp.Ref) error {
	return persist(ctx, func() error {
		err := client.DeleteSchedule(ctx, ref)
		if !gcp.IsNotFound(err) {
			return err
		}
		held, readErr := client.Schedule(ctx, ref)
		if held == nil {
			return readErr
		}
		return err
	})
}

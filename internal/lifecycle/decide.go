package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// Decision is what a change needs, and why.
type Decision struct {
	Action Action
	// Causes are sentences without their full stop.
	Causes []string
	// Deferred names what is recorded now but reaches no job before the next launch.
	Deferred []string
	// Refusal is set when the change cannot be made as configured.
	Refusal *problem.Problem
}

// Decide is the one place that chooses an action. It is pure: plan and apply both call it, and so agree.
func Decide(t *Tracked, deployed, wanted *Pipeline) Decision {
	var d Decision
	switch {
	case len(wanted.Unknown.Anything) > 0:
		return undecided(wanted.Unknown.Anything)
	case wanted.Stopped && t.Live():
		return Decision{Action: Stop, Causes: []string{"`desired_state` is \"stopped\""}}
	case wanted.Stopped:
		return Decision{Action: None}
	case t.ID == "":
		return Decision{Action: Launch}
	case t.Type == typeStreaming:
		d = decideStreaming(t, deployed, wanted)
	case t.Type == typeBatch:
		d = decideBatch(t, deployed, wanted)
	default:
		d = decideTypeless(t, deployed, wanted)
	}
	if !d.Action.Launches() && t.Adopted == nil && t.Successor == nil && !t.Local && !wanted.Unknown.Labels &&
		len(options.DifferingKeys(deployed.Labels, wanted.Labels)) > 0 {
		d.Deferred = append(d.Deferred, "labels")
	}
	return d
}

func undecided(unknown []string) Decision {
	return Decision{Action: Undecided, Causes: []string{"the value of " + List(unknown) + " is not known until apply"}}
}

func decideBatch(t *Tracked, deployed, wanted *Pipeline) Decision {
	if t.State == stateFailed || t.State == stateCancelled {
		return Decision{Action: Launch, Causes: []string{t.fate()}}
	}
	if len(wanted.Unknown.Run) > 0 {
		return undecided(wanted.Unknown.Run)
	}
	c := compare(t, deployed, wanted)
	if causes := c.causes(c.run); len(causes) > 0 || t.Outdated {
		return Decision{Action: Launch, Causes: nonEmpty(causes, "its input changed while it was stopped")}
	}
	if len(wanted.Unknown.Options) > 0 || t.Adopted != nil {
		return Decision{Action: None}
	}
	return Decision{Action: None, Deferred: c.options}
}

// decideTypeless is for a flex job whose launcher has not yet built, or never built, its graph.
func decideTypeless(t *Tracked, deployed, wanted *Pipeline) Decision {
	d := decideBatch(t, deployed, wanted)
	if !t.Live() {
		return d
	}
	running := *t
	running.Type, running.State = typeStreaming, stateRunning
	if decideStreaming(&running, deployed, wanted).Action == None {
		return Decision{Action: None}
	}
	return Decision{Action: Undecided, Causes: []string{"the configuration changed, and the job is too new to tell whether it is batch or streaming"}}
}

func decideStreaming(t *Tracked, deployed, wanted *Pipeline) Decision {
	switch unknown := slices.Concat(wanted.Unknown.Run, wanted.Unknown.Options); {
	case !t.Live() || t.stopping():
		return Decision{Action: Launch, Causes: []string{t.fate()}}
	case t.State == stateRunning && t.Snapshot != "":
		return Decision{Action: Launch, Causes: []string{"job " + t.ID + " ignored the snapshot that it was to start from"}}
	case len(unknown) > 0:
		return undecided(unknown)
	}

	c := compare(t, deployed, wanted)
	// An adopted job may not show its engine. If the configuration is wrong about it, the worst that follows is a refused scaling.
	onEngine := t.StreamingEngine || deployed.UsesStreamingEngine() || (t.Adopted != nil && wanted.UsesStreamingEngine())
	restarting := slices.DeleteFunc(slices.Clone(c.options), func(name string) bool {
		// Writing down that the job uses the engine, as its template or a restore made it, changes nothing.
		return onEngine && (scalesInFlight(name, wanted) || (name == options.StreamingEngine && wanted.UsesStreamingEngine()))
	})
	causes := c.causes(append(c.run, restarting...))
	if newContent(t, wanted) {
		causes = append(causes, "its source has new content")
	}
	if t.foreign() && !wanted.KeepsOutsideUpdates {
		causes = append(causes, strings.Join(append([]string{"it was replaced outside Terraform by job " + t.ID}, t.Successor.Differences...), ", and "))
	}
	if asksForSnapshot(t, deployed, wanted) {
		// A replacement job would bring the old job's state, so that strategy drains.
		return Decision{Action: cmp.Or(map[Action]Action{Update: Drain}[wanted.Strategy], wanted.Strategy), Causes: append(causes, "`create_from_snapshot` changed")}
	}
	if len(causes) > 0 {
		return redeploy(causes, incompatible(restarting, onEngine, wanted), wanted)
	}
	if bounds := boundsToSet(t, wanted); onEngine && len(bounds) > 0 {
		return Decision{Action: Scale, Causes: describeBounds(t, wanted, bounds), Deferred: unsettableBounds(bounds, wanted)}
	}
	return Decision{Action: None}
}

func redeploy(causes, incompatible []string, wanted *Pipeline) Decision {
	d := Decision{Action: wanted.Strategy, Causes: causes}
	if d.Action != Update || len(incompatible) == 0 {
		return d
	}
	if wanted.OnIncompatible == Fail {
		d.Refusal = problem.New("Change cannot be made by an update", "A replacement job cannot change %s. To stop the job and start a new one without its state, "+
			"set `on_incompatible_update` or `update_strategy` to \"drain\" or \"cancel\".", List(incompatible)).At(incompatible[0])
		return d
	}
	d.Action, d.Causes = wanted.OnIncompatible, append(causes, "a replacement job cannot change "+List(incompatible))
	return d
}

// incompatible lists the changed options that a replacement job cannot carry. One with no zone stays where the old job is.
func incompatible(changed []string, onEngine bool, wanted *Pipeline) []string {
	meaning := wanted.Meaning()
	return slices.DeleteFunc(slices.Clone(changed), func(name string) bool {
		option := options.Lookup(name)
		if name == options.StreamingEngine {
			return onEngine == wanted.UsesStreamingEngine()
		}
		return option == nil || option.Change != options.Incompatible || (name == options.WorkerZone && meaning[name] == "")
	})
}

func (c changes) causes(attributes []string) (causes []string) {
	if len(attributes) > 0 {
		causes = append(causes, List(attributes)+" changed")
	}
	if c.unfinished {
		causes = append(causes, "an apply that did not finish launched it from another configuration")
	}
	return causes
}

func nonEmpty(causes []string, fallback string) []string {
	if len(causes) == 0 {
		return []string{fallback}
	}
	return causes
}

// fate says what became of a job that is no longer doing its work.
func (t *Tracked) fate() string {
	fate, known := map[pb.JobState]string{
		stateFailed: "failed", stateCancelled: "was cancelled", stateDrained: "was drained", stateDone: "has finished",
		stateDraining: "is draining", stateCancelling: "is being cancelled", stateUpdated: "was replaced by a job that no longer exists",
	}[t.State]
	if !known {
		fate = "no longer exists"
	}
	return "job " + t.ID + " " + fate
}

// maxListed keeps a warning readable when hundreds of parameters change.
const maxListed = 8

// List joins attribute names for a sentence.
func List(names []string) string {
	text := "`" + strings.Join(names[:min(len(names), maxListed)], "`, `") + "`"
	if len(names) > maxListed {
		text += fmt.Sprintf(" and %d more", len(names)-maxListed)
	}
	return text
}

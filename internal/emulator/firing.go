package emulator

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"time"

	"google.golang.org/api/cloudscheduler/v1"
	"google.golang.org/genproto/googleapis/rpc/code"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/cron"
)

// setState also plans the next run, if there is to be one.
func (e *Emulator) setState(s *schedule, state string) {
	s.State, s.ScheduleTime = state, ""
	if s.timer++; state != scheduleEnabled {
		return
	}
	times, _ := cron.Parse(s.Schedule) // Both were checked when they were written.
	zone, _ := cron.Zone(s.TimeZone)
	next, timer := times.Next(e.now.In(zone)), s.timer
	s.ScheduleTime = next.UTC().Format(time.RFC3339)
	e.after(Duration(next.Sub(e.now)), func() {
		if s.timer == timer {
			e.setState(s, scheduleEnabled)
			e.fire(s, 0)
		}
	})
}

// FireSchedule makes the enabled schedules of that id run now, as if their time had come.
func (e *Emulator) FireSchedule(id string) error {
	defer e.lock()()
	err := fmt.Errorf("there is no enabled schedule with id %q", id)
	for name, s := range e.schedules {
		if s != nil && path.Base(name) == id && s.State == scheduleEnabled {
			e.fire(s, 0)
			err = nil
		}
	}
	return err
}

// fire makes one attempt, which follows that many failed ones.
func (e *Emulator) fire(s *schedule, failures int64) {
	s.LastAttemptTime, s.Status = e.now.UTC().Format(time.RFC3339Nano), &cloudscheduler.Status{Code: int64(e.deliver(s.HttpTarget))}
	if s.Status.Code == 0 || s.RetryConfig == nil || failures >= s.RetryConfig.RetryCount {
		return
	}
	shortest, _ := time.ParseDuration(s.RetryConfig.MinBackoffDuration)
	longest, _ := time.ParseDuration(s.RetryConfig.MaxBackoffDuration)
	timer := s.timer
	e.after(Duration(min(shortest<<failures, longest)), func() {
		if s.timer == timer {
			e.fire(s, failures+1)
		}
	})
}

var launchPath = regexp.MustCompile(`^/v1b3/projects/([^/]+)/locations/([^/]+)/(flexTemplates:launch|templates:launch|templates)$`)

// deliver hands a launch to the emulator's own Dataflow, whichever host it names. Nothing is ever sent over the network.
func (e *Emulator) deliver(target *cloudscheduler.HttpTarget) code.Code {
	uri, err := url.Parse(target.Uri)
	if err != nil || !launchPath.MatchString(uri.Path) || target.HttpMethod != http.MethodPost {
		return code.Code_NOT_FOUND
	} else if target.OauthToken == nil {
		return code.Code_UNAUTHENTICATED
	}
	match := launchPath.FindStringSubmatch(uri.Path)
	handle := map[string]handler{"flexTemplates:launch": e.launchFlex, "templates:launch": e.launchClassic, "templates": e.createFromClassic}
	body, _ := base64.StdEncoding.DecodeString(target.Body)
	result := e.carryOut(&request{
		Request: &http.Request{Method: http.MethodPost, URL: uri, Header: http.Header{"Authorization": {"Bearer"}}},
		project: match[1], region: servedRegion(match[2]), values: uri.Query(), body: body,
	}, CallLaunch, handle[match[3]])
	switch {
	case result.hangs:
		return code.Code_DEADLINE_EXCEEDED
	case result.err != nil: // Scheduler sees only the HTTP status.
		return code.Code(code.Code_value[failure(result.err.Code, "").Status])
	}
	return code.Code_OK
}

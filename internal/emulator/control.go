package emulator

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"google.golang.org/protobuf/proto"
)

// Jobs returns a copy of every job with nothing hidden, oldest first.
func (e *Emulator) Jobs() []*pb.Job {
	defer e.lock()()
	jobs := make([]*pb.Job, len(e.jobs))
	for i, j := range e.jobs {
		jobs[i] = proto.CloneOf(j.Job)
	}
	return jobs
}

// Configure changes the settings for whatever is scheduled from now on.
func (e *Emulator) Configure(change func(*Settings)) {
	defer e.lock()()
	change(&e.settings)
}

// EndJob ends a live job at once, in a state such as JOB_STATE_FAILED. A failed job logs the message.
func (e *Emulator) EndJob(id string, state pb.JobState, message string) error {
	defer e.lock()()
	j := e.jobsByID[id]
	switch {
	case j == nil || j.ended():
		return fmt.Errorf("there is no live job with id %q", id)
	case state == stateFailed:
		e.fail(j, cmp.Or(message, "Workflow failed."))
	case state == stateDone, state == stateCancelled, state == stateDrained:
		e.enter(j, state)
	default:
		return errors.New("the state must be JOB_STATE_DONE, JOB_STATE_FAILED, JOB_STATE_CANCELLED or JOB_STATE_DRAINED")
	}
	return nil
}

// PauseJob pauses a running batch job, as the service does when one with pause_on_failure fails. The job logs the message as an error.
func (e *Emulator) PauseJob(id, message string) error {
	defer e.lock()()
	j := e.jobsByID[id]
	if j == nil || !j.in(stateRunning) || j.streaming() {
		return fmt.Errorf("there is no running batch job with id %q", id)
	}
	if message != "" {
		e.log(j, pb.JobMessageImportance_JOB_MESSAGE_ERROR, message)
	}
	e.pause(j)
	return nil
}

// PurgeJob forgets an ended job now, as the service does after 30 days.
func (e *Emulator) PurgeJob(id string) error {
	defer e.lock()()
	j := e.jobsByID[id]
	if j == nil || !j.ended() {
		return fmt.Errorf("there is no ended job with id %q", id)
	}
	e.forget(j)
	return nil
}

// patchSettings overwrites the settings that a JSON object names.
func (e *Emulator) patchSettings(text []byte) (Settings, error) {
	defer e.lock()()
	settings := e.settings
	settings.Switches = slices.Clone(settings.Switches)
	if err := cmp.Or(DecodeStrict(text, &settings), settings.validate()); err != nil {
		return Settings{}, err
	}
	e.settings = settings
	return settings, nil
}

// DecodeStrict parses JSON and refuses unknown keys, so that a misspelt one is not silently ignored.
func DecodeStrict(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

func (e *Emulator) addControlRoutes(mux *http.ServeMux) {
	route := func(method, path string, handle func(r *http.Request, body []byte) (any, error)) {
		mux.HandleFunc(method+" /emulator/"+path, func(w http.ResponseWriter, r *http.Request) {
			var answer any
			body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxTemplateBody))
			if err == nil {
				answer, err = handle(r, body)
			}
			if err != nil {
				writeError(w, failure(http.StatusBadRequest, "%v", err))
				return
			}
			body, _ = json.Marshal(answer)
			writeJSON(w, http.StatusOK, body)
		})
	}
	done := struct{}{}
	route("GET", "settings", func(*http.Request, []byte) (any, error) { return e.patchSettings([]byte("{}")) })
	route("PATCH", "settings", func(_ *http.Request, body []byte) (any, error) { return e.patchSettings(body) })
	route("GET", "requests", func(*http.Request, []byte) (any, error) { return append([]Request{}, e.Requests()...), nil })
	route("POST", "faults", func(_ *http.Request, body []byte) (any, error) {
		var fault Fault
		if err := DecodeStrict(body, &fault); err != nil {
			return nil, err
		}
		return done, e.AddFault(fault)
	})
	route("DELETE", "faults", func(*http.Request, []byte) (any, error) {
		e.ClearFaults()
		return done, nil
	})
	route("POST", "health", func(_ *http.Request, body []byte) (any, error) {
		var health Health
		if err := DecodeStrict(body, &health); err != nil {
			return nil, err
		}
		return done, e.SetHealth(health)
	})
	route("DELETE", "health", func(*http.Request, []byte) (any, error) {
		e.ClearHealth()
		return done, nil
	})
	route("POST", "jobs/{job}/end", func(r *http.Request, body []byte) (any, error) {
		var end struct{ State, Message string }
		if err := DecodeStrict(body, &end); err != nil {
			return nil, err
		}
		return done, e.EndJob(r.PathValue("job"), pb.JobState(pb.JobState_value[end.State]), end.Message)
	})
	route("POST", "jobs/{job}/pause", func(r *http.Request, body []byte) (any, error) {
		var pause struct{ Message string }
		if len(body) > 0 {
			if err := DecodeStrict(body, &pause); err != nil {
				return nil, err
			}
		}
		return done, e.PauseJob(r.PathValue("job"), pause.Message)
	})
	route("POST", "schedules/{id}/fire", func(r *http.Request, _ []byte) (any, error) { return done, e.FireSchedule(r.PathValue("id")) })
	route("DELETE", "jobs/{job}", func(r *http.Request, _ []byte) (any, error) { return done, e.PurgeJob(r.PathValue("job")) })
}

// Package emulator is a local stand-in for the Dataflow REST API (v1b3), Cloud Storage, Cloud Scheduler,
// and Cloud Monitoring's view of a job.
//
// It follows the service's documents and recorded answers, awkward parts included. Jobs are
// simulated: they move through their states on a schedule and process no data. The exception is
// a Go batch job once UseExecutor has been called.
package emulator

import (
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/fsouza/fake-gcs-server/fakestorage"
)

// Emulator holds the simulated service. Without an executor it starts no goroutine: what is due
// happens when the next request arrives, so it also runs under a fake clock.
type Emulator struct {
	storage     *fakestorage.Server
	storageHost string
	lifecycles  sync.Map // bucket name to json.RawMessage
	routes      *http.ServeMux

	mu        sync.Mutex
	settings  Settings
	now       time.Time
	events    []event
	jobs      []*job // oldest first
	jobsByID  map[string]*job
	listing   listing
	templates map[string]*template
	executor  *executor
	namesakes map[jobName][]*job
	snapshots []*snapshot
	schedules map[string]*schedule // by full name; nil once deleted
	faults    []*Fault
	healths   []*Health
	requests  requestLog
	writes    map[Call][]time.Time
}

// New returns an emulator whose Cloud Storage is reached at storageHost (host:port).
func New(settings Settings, storageHost string) (*Emulator, error) {
	if err := settings.validate(); err != nil {
		return nil, err
	}
	storage, err := fakestorage.NewServerWithOptions(fakestorage.Options{
		NoListener: true, Scheme: "http", PublicHost: storageHost, ExternalURL: "http://" + storageHost,
	})
	if err != nil {
		return nil, err
	}
	e := &Emulator{
		storage:     storage,
		storageHost: storageHost,
		templates:   map[string]*template{},
		settings:    settings,
		schedules:   map[string]*schedule{},
		jobsByID:    map[string]*job{},
		namesakes:   map[jobName][]*job{},
		writes:      map[Call][]time.Time{},
	}
	e.routes = e.newRoutes()
	return e, nil
}

// DataflowHandler serves the Dataflow API and the control API.
func (e *Emulator) DataflowHandler() http.Handler { return e.routes }

// event is something that the service will do by itself.
type event struct {
	due time.Time
	run func()
}

func (e *Emulator) after(delay Duration, run func()) {
	due := e.now.Add(time.Duration(delay))
	position, _ := slices.BinarySearchFunc(e.events, due, func(other event, due time.Time) int {
		if other.due.After(due) {
			return 1
		}
		return -1
	})
	e.events = slices.Insert(e.events, position, event{due, run})
}

// lock takes the mutex and catches up with the clock. Callers defer its result.
func (e *Emulator) lock() (unlock func()) {
	e.mu.Lock()
	now := time.Now()
	for len(e.events) > 0 && !e.events[0].due.After(now) {
		next := e.events[0]
		e.events = e.events[1:]
		e.now = next.due
		next.run()
	}
	e.now = now
	return e.mu.Unlock
}

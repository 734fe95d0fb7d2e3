// Package emulator is a local stand-in for the Dataflow REST API (v1b3) and Cloud Storage.
//
// It follows the service's documents and recorded answers, awkward parts included. Jobs are
// simulated: they move through their states on a schedule and process no data.
package emulator

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/fsouza/fake-gcs-server/fakestorage"
)

// Emulator holds the simulated service. It starts no goroutine: what is due happens when the next
// request arrives, so it also runs under a fake clock.
type Emulator struct {
	storage *fakestorage.Server
	routes  *http.ServeMux

	mu        sync.Mutex
	settings  Settings
	now       time.Time
	events    []event
	jobs      []*job // oldest first
	jobsByID  map[string]*job
	namesakes map[jobName][]*job
	snapshots []*snapshot
	faults    []*Fault
	requests  []Request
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
		storage:   storage,
		settings:  settings,
		jobsByID:  map[string]*job{},
		namesakes: map[jobName][]*job{},
		writes:    map[Call][]time.Time{},
	}
	e.routes = e.newRoutes()
	return e, nil
}

// DataflowHandler serves the Dataflow API and the control API.
func (e *Emulator) DataflowHandler() http.Handler { return e.routes }

// StorageHandler serves Cloud Storage.
func (e *Emulator) StorageHandler() http.Handler { return e.storage.HTTPHandler() }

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

// Server is an emulator that listens on loopback.
type Server struct {
	*Emulator
	// DataflowHost and StorageHost are host:port.
	DataflowHost, StorageHost string

	servers []*http.Server
}

// Listen starts an emulator on the given loopback ports; 0 picks a free one.
func Listen(settings Settings, dataflowPort, storagePort int) (*Server, error) {
	dataflow, err := listen("Dataflow", dataflowPort)
	if err != nil {
		return nil, err
	}
	storage, err := listen("Cloud Storage", storagePort)
	if err != nil {
		return nil, errors.Join(err, dataflow.Close())
	}
	s := &Server{DataflowHost: dataflow.Addr().String(), StorageHost: storage.Addr().String()}
	if s.Emulator, err = New(settings, s.StorageHost); err != nil {
		return nil, errors.Join(err, dataflow.Close(), storage.Close())
	}
	s.serve(dataflow, s.DataflowHandler())
	// fake-gcs-server routes downloads by host name, and clients also call it as localhost.
	s.serve(storage, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Host = s.StorageHost
		s.StorageHandler().ServeHTTP(w, r)
	}))
	return s, nil
}

func listen(service string, port int) (net.Listener, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port))) //nolint:noctx // Binding does not block.
	if err != nil {
		return nil, fmt.Errorf("cannot serve %s: %w", service, err)
	}
	return listener, nil
}

func (s *Server) serve(listener net.Listener, handler http.Handler) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	s.servers = append(s.servers, server)
	go server.Serve(listener) //nolint:errcheck // It returns when Close is called.
}

// Environ returns the two variables, as NAME=value, that point clients at this server.
func (s *Server) Environ() []string {
	return []string{"DATAFLOW_EMULATOR_HOST=" + s.DataflowHost, "STORAGE_EMULATOR_HOST=" + s.StorageHost}
}

// Close stops listening and drops open connections.
func (s *Server) Close() {
	for _, server := range s.servers {
		_ = server.Close()
	}
}

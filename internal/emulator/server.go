package emulator

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"
)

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
	// A web page can reach loopback too, and a launch can run a program.
	s.serve(dataflow, http.NewCrossOriginProtection().Handler(s.DataflowHandler()))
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

// Close stops listening, drops open connections and stops the jobs being executed.
func (s *Server) Close() {
	for _, server := range s.servers {
		_ = server.Close()
	}
	s.Emulator.Close()
}

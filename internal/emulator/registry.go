package emulator

import (
	"io"
	"log"
	"net/http"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"
)

// newRegistry serves container images from memory, with the latency and the faults of any other call.
func (e *Emulator) newRegistry() http.Handler {
	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		unlock := e.lock()
		e.requests.add(Request{Call: CallRegistry, Method: r.Method, URL: r.URL.RequestURI(), Authorized: r.Header.Get("Authorization") != ""})
		latency, refusal := time.After(time.Duration(e.settings.Latency)), e.strikes(Refuse, CallRegistry, "")
		if e.strikes(Hang, CallRegistry, "") != nil {
			latency = nil
		}
		unlock()
		select {
		case <-latency:
		case <-r.Context().Done():
			panic(http.ErrAbortHandler)
		}
		if refusal != nil {
			writeError(w, refusal.asError())
		} else {
			images.ServeHTTP(w, r)
		}
	})
}

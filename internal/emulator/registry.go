package emulator

import (
	"cmp"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"
)

// newRegistry serves container images from memory, with the latency and the faults of any other call.
func (e *Emulator) newRegistry() http.Handler {
	images := withLauncherBases(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		unlock := e.lock()
		e.requests.add(Request{Call: CallRegistry, Method: r.Method, URL: r.URL.RequestURI(), Authorized: r.Header.Get("Authorization") != ""})
		latency, refusal, loss := time.After(time.Duration(e.settings.Latency)), e.strikes(Refuse, CallRegistry, ""), (*Fault)(nil)
		if refusal == nil {
			loss = e.strikes(LoseAnswer, CallRegistry, "")
		}
		if e.strikes(Hang, CallRegistry, "") != nil {
			latency = nil
		}
		unlock()
		if loss != nil {
			images.ServeHTTP(httptest.NewRecorder(), r)
		}
		select {
		case <-latency:
		case <-r.Context().Done():
			panic(http.ErrAbortHandler)
		}
		switch fault := cmp.Or(refusal, loss); {
		case fault == nil:
			images.ServeHTTP(w, r)
		case fault == loss && loss.Status == 0:
			panic(http.ErrAbortHandler)
		default:
			writeError(w, fault.asError())
		}
	})
}

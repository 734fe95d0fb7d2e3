package emulator

import "slices"

// Request is one logged API call.
type Request struct {
	Call   Call   `json:"call"`
	Method string `json:"method"`
	URL    string `json:"url"`
	Body   string `json:"body,omitempty"`
	// Authorized says whether credentials came with it. They are never stored.
	Authorized bool `json:"authorized"`
}

// maxLogBytes bounds the log of an emulator that runs for long.
const maxLogBytes = 32 << 20

// size is roughly the memory that an entry holds.
func (r Request) size() int { return 100 + len(r.URL) + len(r.Body) }

type requestLog struct {
	entries []Request
	bytes   int
}

func (l *requestLog) add(entry Request) {
	l.entries = append(l.entries, entry)
	for l.bytes += entry.size(); l.bytes > maxLogBytes; l.entries = l.entries[1:] {
		l.bytes -= l.entries[0].size()
		l.entries[0] = Request{}
	}
}

// Requests returns the Dataflow calls received, oldest first. Past 32 MB the oldest are dropped.
func (e *Emulator) Requests() []Request {
	defer e.lock()()
	return slices.Clone(e.requests.entries)
}

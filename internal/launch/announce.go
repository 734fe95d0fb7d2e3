package launch

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"github.com/googleapis/gax-go/v2"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
)

// Announcement is a program's word that it is about to submit a job, or has. Any field may be missing.
type Announcement struct {
	gcp.Location
	Name, ID, RequestID string
}

// listener gathers what a program says of its jobs. No one way serves every SDK: Python's hook appends to a file,
// Java writes its job file before each request, and Go only logs.
type listener struct {
	dir, jobFile string
	// ownsJobFile is set when no other launch has that path among its options.
	ownsJobFile bool

	mu        sync.Mutex
	announced []Announcement
	// hooked is set once Python's hook has spoken, which also says when the program waits, and when it begins a pipeline.
	hooked, waits, builds bool
	// dumped is set once a JVM has listed its threads since its last job, and waits is then what they showed.
	dumped bool
	// begun counts the pipelines that Java and Go have logged the start of, before they stage them.
	begun int
	// projects and graphs are the project ids and pipeline URLs that the output has named.
	projects, graphs []string
	// unscanned is the end of the output, where a match may have begun.
	unscanned []byte
	// versions tells of each file whether it has changed since it was read.
	versions map[string]string
}

func newListener(dir, configuredJobFile string) *listener {
	l := &listener{dir: dir, jobFile: configuredJobFile, versions: map[string]string{}}
	if l.ownsJobFile = configuredJobFile == ""; l.ownsJobFile {
		// Java takes only a path that starts with a slash.
		l.jobFile = filepath.ToSlash(filepath.Join(dir, "job.json")[len(filepath.VolumeName(dir)):])
	}
	l.readChanged(l.jobFile) // What an earlier launch left there is no news.
	return l
}

var (
	submittedLine = regexp.MustCompile(`Submitted job: (\d{4}-\d\d-\d\d_[-_\d]+)[^-_\d]`)
	projectInLink = regexp.MustCompile(`\?project=([-.:\w]+)[^-.:\w]`)
	loggedGraph   = regexp.MustCompile(`pipelineUrl\\?": \\?"(gs://[^"\\]+)["\\]`)
	begunLine     = regexp.MustCompile(`Executing pipeline on the Dataflow Service|Staging worker binary:`)
	dumpLine      = regexp.MustCompile(`Full thread dump|\bat [\w.]+\.DataflowPipelineJob\.waitUntilFinish\(`)
)

const maxMatch = 2 << 10

// Write scans the program's output.
func (l *listener) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	text := append(l.unscanned, data...)
	collect := func(pattern *regexp.Regexp, known []string) []string {
		for _, match := range pattern.FindAllSubmatch(text, -1) {
			if !slices.Contains(known, string(match[1])) {
				known = append(known, string(match[1]))
			}
		}
		return known
	}
	for _, id := range collect(submittedLine, nil) {
		l.add(Announcement{ID: id})
	}
	l.begun += len(begunLine.FindAll(text, -1)) - len(begunLine.FindAll(l.unscanned, -1))
	for _, at := range dumpLine.FindAllIndex(text, -1) {
		if isStart := text[at[0]] == 'F'; at[1] > len(l.unscanned) && (isStart || l.dumped) {
			l.dumped, l.waits = true, !isStart
		}
	}
	l.projects, l.graphs = collect(projectInLink, l.projects), collect(loggedGraph, l.graphs)
	l.unscanned = append(text[:0], text[max(0, len(text)-maxMatch):]...)
	return len(data), nil
}

func (l *listener) add(news Announcement) {
	for i, known := range l.announced {
		if (news.ID != "" && news.ID == known.ID) || (news.RequestID != "" && news.RequestID == known.RequestID) {
			l.announced[i] = Announcement{
				cmp.Or(known.Location, news.Location), cmp.Or(known.Name, news.Name), cmp.Or(known.ID, news.ID),
				cmp.Or(known.RequestID, news.RequestID),
			}
			return
		}
	}
	l.announced, l.waits, l.dumped = append(l.announced, news), false, false
}

// readChanged returns nothing for a file that is as it was at the last call.
func (l *listener) readChanged(path string) []byte {
	info, err := statWithin(path, maxFileBytes)
	if err != nil || l.versions[path] == fmt.Sprint(info.Size(), info.ModTime()) {
		return nil
	}
	l.versions[path] = fmt.Sprint(info.Size(), info.ModTime())
	content, _ := os.ReadFile(path)
	return content
}

// readFiles must be called between two submissions, since each overwrites the job file.
func (l *listener) readFiles() {
	l.mu.Lock()
	defer l.mu.Unlock()
	var job struct {
		Name, ClientRequestID string
		Environment           struct {
			SdkPipelineOptions struct{ Options gcp.Location }
		}
	}
	// One that is half written is read again once it has grown.
	if json.Unmarshal(l.readChanged(l.jobFile), &job) == nil && job.ClientRequestID != "" {
		l.add(Announcement{Location: job.Environment.SdkPipelineOptions.Options, Name: job.Name, RequestID: job.ClientRequestID})
	}
	for line := range bytes.Lines(l.readChanged(filepath.Join(l.dir, "announcements"))) {
		var said struct {
			Announcement
			Waits, Builds bool
		}
		if json.Unmarshal(line, &said) != nil {
			continue
		} else if !said.Waits && !said.Builds {
			l.add(said.Announcement)
		}
		l.hooked, l.waits, l.builds = true, said.Waits, said.Builds
	}
}

// followFiles reads them more often than a program can submit jobs.
func (l *listener) followFiles(ctx context.Context) {
	for gax.Sleep(ctx, 200*time.Millisecond) == nil {
		l.readFiles()
	}
}

// Announcements lists the program's jobs in the order that it told of them.
func (l *listener) Announcements() []Announcement {
	l.readFiles()
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.announced)
}

// Projects lists those in which a job may be of which only the id was announced.
func (l *listener) Projects() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.projects)
}

// Activity is what a program is known to be doing. With none set, nothing is known.
type Activity struct {
	// Waits is for a job, Works is on a further pipeline, and Lingers is at anything else.
	Waits, Works, Lingers bool
}

// Activity counts Go as waiting as soon as it has submitted a job.
func (l *listener) Activity() Activity {
	l.readFiles()
	l.mu.Lock()
	defer l.mu.Unlock()
	submitted := slices.DeleteFunc(slices.Clone(l.announced), func(a Announcement) bool { return a.ID == "" })
	switch {
	case l.hooked:
		return Activity{Waits: l.waits, Works: l.builds, Lingers: !l.waits && !l.builds}
	case l.begun > len(submitted):
		return Activity{Works: true}
	case l.dumped:
		return Activity{Waits: l.waits, Lingers: !l.waits}
	}
	return Activity{Waits: len(l.graphs) > 0 && len(l.graphs) <= len(submitted)}
}

// Submitted tells from a job's details whether this run of the program submitted it. Without evidence either way, known is false.
func (l *listener) Submitted(job *pb.Job) (submitted, known bool) {
	l.readFiles()
	l.mu.Lock()
	defer l.mu.Unlock()
	options := job.GetEnvironment().GetSdkPipelineOptions().GetFields()["options"].GetStructValue().GetFields()
	jobFile, graph := options["dataflowJobFile"].GetStringValue()+options[jobFile].GetStringValue(), options["pipelineUrl"].GetStringValue()
	sent := func(a Announcement) bool { return a.RequestID != "" && a.RequestID == job.ClientRequestId }
	if slices.ContainsFunc(l.announced, sent) || (l.ownsJobFile && jobFile == l.jobFile) {
		return true, true
	}
	// When its name is taken, Go logs the holder's id as if it were its own. Its own has its graph, and no request id.
	return slices.Contains(l.graphs, graph), graph+job.ClientRequestId != "" && len(l.graphs) > 0
}

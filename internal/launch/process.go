package launch

import (
	"errors"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// pipeDelay is how long a child that outlives its parent may hold the output open.
const pipeDelay = time.Second

// run runs a command to its end, ends whatever it started, and returns the useful end of its output.
func (l *Launcher) run(cmd *exec.Cmd, redactor problem.Redactor) (output string, err error) {
	tail := &tail{limit: 256<<10 + redactor.Longest()}
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = tail, tail, ownGroup()
	cmd.Cancel = func() error { return killGroup(cmd.Process) }
	// Linux ends the child when the thread that started it exits.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err = l.runCommand(cmd); cmd.Process != nil {
		_ = killGroup(cmd.Process)
	}
	if errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	text := redactor.Redact(string(tail.kept))
	if tail.cut { // The cut may have gone through a secret.
		text = text[min(redactor.Longest(), len(text)):]
	}
	return summarize(text), err
}

// tail keeps at least the last limit bytes written.
type tail struct {
	limit int
	kept  []byte
	cut   bool
}

func (t *tail) Write(data []byte) (int, error) {
	if t.kept = append(t.kept, data...); len(t.kept) > 2*t.limit {
		t.kept, t.cut = append(t.kept[:0], t.kept[len(t.kept)-t.limit:]...), true
	}
	return len(data), nil
}

const (
	maxLines      = 40
	maxLineLength = 600
	maxFillerRun  = 3
)

// filler is Java's stack frames and Go's list of flags, which would push the cause out of view.
var filler = regexp.MustCompile(`^(\tat |  -\w|    \t)`)

func summarize(output string) string {
	var lines []string
	fillerRun := 0
	for line := range strings.Lines(output) {
		// Python underlines each frame of a traceback.
		if line = strings.TrimRight(line, " \t\r\n"); strings.Trim(line, " ~^") == "" {
			continue
		}
		if fillerRun++; !filler.MatchString(line) {
			fillerRun = 0
		}
		if len(line) > maxLineLength {
			line = line[:maxLineLength/2] + " … " + line[len(line)-maxLineLength/2:]
		}
		if fillerRun <= maxFillerRun {
			// Terraform leaves indented lines unwrapped.
			lines = append(lines, "  "+strings.ToValidUTF8(line, ""))
		}
	}
	return strings.Join(lines[max(0, len(lines)-maxLines):], "\n")
}

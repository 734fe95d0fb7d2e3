package emulator

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// stopGrace is how long an executor may take to stop before it is killed.
const stopGrace = 5 * time.Second

// maxExecutorOutput is how much of a crashed executor's output goes into the job's error.
const maxExecutorOutput = 4 << 10

// report is a line of the executor's output. Its own module defines it too.
type report struct {
	Metrics []userMetric
	Ended   bool
	Error   string
}

// runExecutor returns the pipeline's error, once no process or file of the job is left.
func (e *Emulator) runExecutor(ctx context.Context, path string, staged *stagedProgram, publish func([]userMetric)) error {
	dir, err := os.MkdirTemp("", "dataflow-job-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // The job's outcome matters more.
	if err := e.unstage(staged, dir); err != nil {
		return err
	}

	cmd := exec.CommandContext(ctx, path, dir)
	// A pipeline gets this emulator's Storage, and none of the user's Google credentials.
	cmd.Env = append(os.Environ(), "STORAGE_EMULATOR_HOST="+e.storageHost, "TMPDIR="+dir,
		"GOOGLE_APPLICATION_CREDENTIALS="+filepath.Join(dir, "the-emulator-gives-no-credentials"))
	stderr := &tailBuffer{}
	cmd.Stderr, cmd.WaitDelay = stderr, stopGrace
	ownProcessGroup(cmd)
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	// The executor stops when its input closes, as it also does if this process is killed.
	cmd.Cancel = stdin.Close
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("the executor does not start: %w", err)
	}
	last := readReports(stdout, publish)
	killProcessGroup(cmd)
	_ = cmd.Wait()
	switch {
	case !last.Ended:
		return fmt.Errorf("the executor stopped (%s):\n%s", cmd.ProcessState, validText(string(stderr.end)))
	case last.Error != "":
		return errors.New(last.Error)
	}
	return nil
}

// readReports returns the last report, when the executor has closed its output.
func readReports(output io.Reader, publish func([]userMetric)) (last report) {
	for decoder := json.NewDecoder(output); ; {
		var next report
		if decoder.Decode(&next) != nil {
			_, _ = io.Copy(io.Discard, output)
			return last
		}
		publish(next.Metrics)
		last = next
	}
}

// validText makes a program's output fit for a message, which must be UTF-8.
func validText(output string) string { return strings.TrimSpace(strings.ToValidUTF8(output, "")) }

// tailBuffer keeps the end of what is written to it.
type tailBuffer struct{ end []byte }

func (b *tailBuffer) Write(data []byte) (int, error) {
	b.end = append(b.end, data...)
	b.end = b.end[max(0, len(b.end)-maxExecutorOutput):]
	return len(data), nil
}

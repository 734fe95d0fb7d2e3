package emulator

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
)

// executor runs jobs for real, each in a process of its own.
type executor struct {
	path  string
	open  context.Context
	close func()
	busy  sync.WaitGroup
}

// execution is one run of a job. Any change of the job's state stops it.
type execution struct {
	stop func()
	// then is what waits for the job's processes to be gone.
	then func()
}

// clockInterval is how often an emulator with an executor catches up unasked.
const clockInterval = 50 * time.Millisecond

// UseExecutor makes the batch jobs that the Go SDK submits really run, through the
// dataflow-executor program at path. Call Close afterwards.
func (e *Emulator) UseExecutor(path string) error {
	path, err := exec.LookPath(path)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return fmt.Errorf("cannot use the executor: %w", err)
	}
	defer e.lock()()
	if e.executor != nil {
		return errors.New("the emulator already has an executor")
	}
	x := &executor{path: path}
	x.open, x.close = context.WithCancel(context.Background())
	e.executor = x
	// A job has to run even if nobody polls it.
	x.busy.Go(func() {
		for x.open.Err() == nil {
			e.lock()()
			time.Sleep(clockInterval)
		}
	})
	return nil
}

// Close stops the jobs being executed, and returns once their processes and files are gone.
func (e *Emulator) Close() {
	e.mu.Lock()
	x := e.executor
	e.executor = nil
	e.mu.Unlock()
	if x != nil {
		x.close()
		x.busy.Wait()
	}
}

func (e *Emulator) executes(j *job) bool {
	return e.executor != nil && j.staged != nil && !j.streaming()
}

// execute runs a job, and ends it as the pipeline ends.
func (e *Emulator) execute(j *job) {
	x, phase := e.executor, j.phase
	ctx, stop := context.WithCancel(x.open)
	run := &execution{stop: stop}
	j.execution = run
	e.log(j, pb.JobMessageImportance_JOB_MESSAGE_BASIC, "The emulator is executing this job on Prism.")
	x.busy.Go(func() {
		defer stop()
		err := e.runExecutor(ctx, x.path, j.staged, func(metrics []userMetric) {
			defer e.lock()()
			j.userMetrics = metrics
		})
		defer e.lock()()
		j.execution = nil
		switch {
		case run.then != nil:
			run.then()
		case j.phase != phase:
		case err != nil:
			e.fail(j, "Workflow failed. Causes: "+err.Error())
		default:
			e.enter(j, stateDone)
		}
	})
}

// nextOnceIdle is next for a step that says that the job has stopped, which must wait until it has.
func (e *Emulator) nextOnceIdle(j *job, delay Duration, step func()) {
	phase := j.phase
	e.next(j, delay, func() {
		if j.execution == nil {
			step()
			return
		}
		j.execution.then = func() {
			if j.phase == phase {
				step()
			}
		}
	})
}

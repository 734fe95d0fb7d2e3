package launch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// Run is a program that has been started. Killing it never stops a job.
type Run struct {
	*listener
	// Release lets the next program start. It is for one that has built its graph, and from then on mostly waits.
	Release func()
	// Running ends once the program has exited, or is being killed.
	Running context.Context

	kill  context.CancelFunc
	ended chan struct{}
	exit  error
	// askForThreads is set for Java. unanswered is set while it has not, since SIGQUIT ends what is no JVM.
	askForThreads func()
	unanswered    atomic.Bool
}

// Start runs the program until it exits, it is killed, or ctx ends.
func (p *Prepared) Start(ctx context.Context, submission Submission) (_ *Run, err error) {
	r := &Run{ended: make(chan struct{})}
	if r.Release, err = p.awaitTurn(ctx); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			r.Release()
		}
	}()
	dir, err := os.MkdirTemp(p.dir, "run-")
	if err != nil {
		return nil, err
	}
	if p.Target == options.Java && p.launcher.standIn == nil {
		r.askForThreads = p.guard.quit
	}
	r.listener = newListener(dir, p.absolutePaths()[jobFile])
	if submission.Template == "" { // The SDKs refuse the two together.
		submission.jobFile = r.jobFile
	}
	args, err := p.arguments(submission)
	if err != nil {
		return nil, err
	}
	environ, revoke, err := p.environ(ctx, submission, args, r.listener)
	if err != nil {
		return nil, fmt.Errorf("cannot set up the program's environment: %w", err)
	}
	running, kill := context.WithCancel(ctx)
	r.Running, r.kill = running, kill
	cmd := p.Source.tool(running, p.command[0], slices.Concat(p.command[1:], args)...)
	cmd.Env, cmd.Stdout = environ, r.listener
	go r.followFiles(r.Running) //nolint:contextcheck // It ends with ctx.
	go func() {
		output, status := p.run(running, cmd)
		revoke() // Only now: Java takes a wait that fails for its tokens to be over, and goes on.
		r.Release()
		killed := status != nil && (r.Running.Err() != nil || r.unanswered.Load())
		r.exit = &Exit{Status: status, Output: output, Killed: killed, Advice: p.explainExit(args, output)}
		if errors.As(status, new(*fs.PathError)) {
			r.exit = problem.New("Cannot run the program", "%w", status).At(p.Attribute()...)
		}
		r.kill()
		close(r.ended)
	}()
	return r, nil
}

// dumpTime is how long a JVM is given to list its threads.
const dumpTime = 2 * time.Second

// AskWhatItDoes lets Activity know of a Java program, which does not say by itself that it waits. It is for one that is about to be killed.
func (r *Run) AskWhatItDoes() {
	if r.askForThreads == nil {
		return
	}
	r.unanswered.Store(true)
	r.askForThreads()
	for asked := time.Now(); !r.Activity().Waits && time.Since(asked) < dumpTime; {
		if gax.Sleep(r.Running, 50*time.Millisecond) != nil {
			return
		}
	}
	r.unanswered.Store(false)
}

// Wait returns once the program has ended: an *Exit, or why it could not be run.
func (r *Run) Wait() error {
	<-r.ended
	return r.exit
}

// Kill is Wait for a program that is to go no further. It gets no chance to handle that, since a handler might cancel its job.
func (r *Run) Kill() error {
	r.kill()
	return r.Wait()
}

// awaitTurn takes a launch slot, and the folder of the setup file, in which Beam builds a package under a fixed name.
func (p *Prepared) awaitTurn(ctx context.Context) (release func(), err error) {
	leaveFolder := func() {}
	if setup := p.Values["setup_file"]; setup != "" {
		folder, _ := filepath.EvalSymlinks(filepath.Dir(p.Source.absolute(setup))) // Prepare has seen that it exists.
		turn, _ := p.launcher.setupFolders.Get(ctx, folder, func() (semaphore, error) { return make(semaphore, 1), nil })
		if leaveFolder, err = turn.take(ctx); err != nil {
			return nil, err
		}
	}
	leaveSlot, err := p.launcher.slots.take(ctx)
	if err != nil {
		leaveFolder()
		return nil, err
	}
	return sync.OnceFunc(func() { leaveSlot(); leaveFolder() }), nil
}

type semaphore chan struct{}

func (s semaphore) take(ctx context.Context) (release func(), err error) {
	select {
	case s <- struct{}{}:
		return func() { <-s }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// RunLocally runs a program on a local runner, to its end.
func (p *Prepared) RunLocally(ctx context.Context) error {
	run, err := p.Start(ctx, Submission{})
	if err != nil {
		return err
	}
	if err = run.Wait(); Succeeded(err) {
		return nil
	}
	return err
}

// Succeeded reports whether the result of Wait is a program's normal exit.
func Succeeded(result error) bool {
	exit, exited := errors.AsType[*Exit](result)
	return exited && exit.Status == nil
}

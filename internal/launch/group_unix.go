//go:build unix

package launch

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
)

// ownGroup is a session, which also holds the groups that wrappers such as `timeout` make.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func killGroup(leader *os.Process) error { return syscall.Kill(-leader.Pid, syscall.SIGKILL) }

// guardScript reads a program's id, and ends its session at the next line or at the end of input, which a killed provider causes too.
// It is a shell's, since a second copy of the provider for each launch would take twenty times the memory.
const guardScript = `while read -r id; do read -r _; kill -s KILL -- "-$id"; pkill -KILL -s "$id"; done; rm -rf -- "$1"`

// guard is a process that outlives the provider, to end a launch's program and remove its folder.
type guard struct {
	cmd   *exec.Cmd
	input io.WriteCloser
	// leader is the program that it watches.
	leader atomic.Pointer[os.Process]
}

func startGuard(ctx context.Context, dir string) (g *guard, err error) {
	g = &guard{cmd: exec.CommandContext(context.WithoutCancel(ctx), "/bin/sh", "-c", guardScript, "dataflow-guard", dir)}
	g.cmd.SysProcAttr = ownGroup()
	if g.input, err = g.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	return g, g.cmd.Start()
}

func (g *guard) watch(leader *os.Process) {
	g.leader.Store(leader)
	_, _ = fmt.Fprintln(g.input, leader.Pid)
}

// quit makes a JVM list its threads.
func (g *guard) quit() {
	if leader := g.leader.Load(); leader != nil {
		_ = leader.Signal(syscall.SIGQUIT)
	}
}

func (g *guard) endSession() { _, _ = fmt.Fprintln(g.input) }

func (g *guard) close() {
	_ = g.input.Close()
	_ = g.cmd.Wait()
}

package launch

import (
	"context"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func killGroup(leader *os.Process) error {
	// Once the process has been waited for, its id may be another's.
	return leader.WithHandle(func(uintptr) { _ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(leader.Pid)).Run() })
}

// guard does nothing on Windows, where only the end of its tokens stops a program that outlives the provider.
type guard struct{}

func startGuard(context.Context, string) (*guard, error) { return &guard{}, nil }

func (*guard) watch(*os.Process) {}

func (*guard) quit() {}

func (*guard) endSession() {}

func (*guard) close() {}

package launch

import "syscall"

// ownGroup also ends the program if the provider is killed, so that it cannot submit a job later.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

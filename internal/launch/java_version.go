package launch

import (
	"cmp"
	"context"
	"os/exec"
	"regexp"
)

var javaBanner = regexp.MustCompile(`(?m)^\w+ version "([^"]+)"`)

// javaVersion is that of the command which launches a program, or "".
func (l *Launcher) javaVersion(ctx context.Context, source Source) string {
	command := source.executable(cmp.Or(source.Executable, "java"))
	version, _ := l.javaVersions.Get(ctx, command, func() (string, error) {
		ctx, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		banner, _ := exec.CommandContext(ctx, command, "-version").CombinedOutput() //nolint:gosec // The configuration names it to be run.
		if match := javaBanner.FindSubmatch(banner); match != nil {
			return string(match[1]), nil
		}
		return "", nil
	})
	return version
}

package testenv

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Requirements declares this provider.
const Requirements = `terraform {
  required_providers {
    dataflow = { source = "registry.terraform.io/terraformproviderdataflow/dataflow" }
  }
}
`

// Workspace is a folder in which a real CLI runs the built provider, installed by `init` as a user would have it.
type Workspace struct {
	T        testing.TB
	Dir, CLI string
	Env      []string
	mirror   string
}

// NewWorkspace returns an empty workspace whose commands also get env.
func NewWorkspace(t testing.TB, env ...string) *Workspace {
	w := &Workspace{T: t, Dir: t.TempDir(), CLI: Terraform(t), Env: env, mirror: t.TempDir()}
	platform := filepath.Join(w.mirror, "registry.terraform.io/terraformproviderdataflow/dataflow/0.1.0", runtime.GOOS+"_"+runtime.GOARCH)
	require.NoError(t, os.MkdirAll(platform, 0o755))
	require.NoError(t, os.Symlink(Make(t, "bin/terraform-provider-dataflow"), filepath.Join(platform, "terraform-provider-dataflow_v0.1.0")))
	return w
}

// Write puts a file in the workspace, and returns its path.
func (w *Workspace) Write(name, content string) string {
	path := filepath.Join(w.Dir, name)
	require.NoError(w.T, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(w.T, os.WriteFile(path, []byte(content), 0o755))
	return path
}

// Init installs this provider, and others from further mirrors.
func (w *Workspace) Init(mirrors ...string) *Workspace {
	args := []string{"init"}
	for _, mirror := range append(mirrors, w.mirror) {
		args = append(args, "-plugin-dir="+mirror)
	}
	w.Run(args...)
	return w
}

// Command is the CLI with these arguments, not yet started.
func (w *Workspace) Command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(w.T.Context(), w.CLI, args...)
	cmd.Dir, cmd.Env = w.Dir, slices.Concat(os.Environ(), []string{"TF_IN_AUTOMATION=1", "TF_INPUT=0", "TF_CLI_ARGS=-no-color"}, w.Env)
	return cmd
}

// Try returns the output, with Terraform's line wrapping undone, and the exit status.
func (w *Workspace) Try(args ...string) (output string, status int) {
	cmd := w.Command(args...)
	combined, err := cmd.CombinedOutput()
	require.NotNil(w.T, cmd.ProcessState, "%v", err)
	return strings.Join(strings.Fields(string(combined)), " "), cmd.ProcessState.ExitCode()
}

// Run is Try for a command that must succeed.
func (w *Workspace) Run(args ...string) string {
	w.T.Helper()
	return w.Expect(0, args...)
}

// Expect is Try for a command that must exit with that status.
func (w *Workspace) Expect(status int, args ...string) string {
	w.T.Helper()
	output, got := w.Try(args...)
	require.Equal(w.T, status, got, "%v: %s", args, output)
	return output
}

// Apply must succeed, and leave nothing to plan.
func (w *Workspace) Apply() string {
	w.T.Helper()
	output := w.Run("apply", "-auto-approve")
	w.Run("plan", "-detailed-exitcode")
	return output
}

// Attributes returns, from the state file, those of the first instance of TYPE.NAME, or nil.
func (w *Workspace) Attributes(address string) map[string]any {
	var state struct {
		Resources []struct {
			Type, Name string
			Instances  []struct{ Attributes map[string]any }
		}
	}
	require.NoError(w.T, json.Unmarshal([]byte(w.Read("terraform.tfstate")), &state))
	for _, resource := range state.Resources {
		if resource.Type+"."+resource.Name == address && len(resource.Instances) > 0 {
			return resource.Instances[0].Attributes
		}
	}
	return nil
}

// Read returns a file of the workspace.
func (w *Workspace) Read(name string) string {
	content, err := os.ReadFile(filepath.Join(w.Dir, name))
	require.NoError(w.T, err)
	return string(content)
}

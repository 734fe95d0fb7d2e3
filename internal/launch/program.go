package launch

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

const relativePaths = "Relative paths start from `working_dir`, or else from where Terraform runs."

// prepareFolder checks that the files exist, and makes the temporary folder.
func (p *Prepared) prepareFolder(ctx context.Context) (err error) {
	missing := p.missingFiles()
	if attributes := slices.Sorted(maps.Keys(missing)); len(attributes) > 0 {
		return problem.New("File not found", "%s does not exist. "+relativePaths,
			missing[attributes[0]]).At(strings.Split(attributes[0], ".")...)
	}
	if p.dir, err = os.MkdirTemp("", "terraform-provider-dataflow-"); err != nil {
		return err
	}
	if p.launcher.standIn == nil {
		if p.guard, err = startGuard(ctx, p.dir); err != nil {
			return fmt.Errorf("cannot start the process that guards the launch: %w", err)
		}
	}
	return nil
}

func (p *Prepared) prepareProgram(ctx context.Context) (err error) {
	if err := p.prepareFolder(ctx); err != nil {
		return err
	}
	switch p.Target {
	case options.Java:
		p.command, err = p.javaCommand(ctx)
	case options.Python:
		p.command, err = p.pythonCommand(ctx)
	default:
		p.command, err = p.goCommand(ctx)
	}
	if err != nil {
		return err
	}
	if p.command[0], err = exec.LookPath(p.Source.executable(p.command[0])); err != nil {
		return problem.New("Cannot run the program", "%w. It must be installed, and executable, where Terraform runs.", err).At(p.Attribute()...)
	}
	p.SDK = p.launcher.SDK(ctx, &p.Spec)
	if p.Content.Digest == "" { // A Go package may have been listable only since its build.
		p.launcher.Forget(p.Source)
		p.Content, _ = p.launcher.Content(ctx, &p.Spec)
	}
	return nil
}

// executable leaves a bare name to the PATH.
func (s Source) executable(name string) string {
	if filepath.Base(name) == name {
		return name
	}
	return s.absolute(name)
}

func (s Source) environ() []string {
	return mapped(slices.Sorted(maps.Keys(s.Env)), func(name string) string { return name + "=" + s.Env[name] })
}

// tool is a command in the program's directory and environment.
func (s Source) tool(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.executable(name), args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = s.WorkingDir, append(os.Environ(), s.environ()...), pipeDelay
	return cmd
}

// Exit is how a program ended. That says nothing of its jobs.
type Exit struct {
	// Status is nil if the program reported success.
	Status error
	// Killed is set if the provider ended it.
	Killed bool
	// Output is the useful end of what it wrote, with secrets redacted.
	Output string
	// Advice explains a failure whose output does not show the cause.
	Advice string
}

func (e *Exit) Error() string {
	status := "exited normally"
	if e.Status != nil {
		status = "failed (" + e.Status.Error() + ")"
	}
	if e.Output == "" {
		return "The program " + status + " and wrote nothing."
	}
	return strings.TrimSpace("The program "+status+". "+e.Advice) + " Its output ends:\n\n" + e.Output
}

// rateLimitText covers Go, Java, and Python over both REST and gRPC.
var rateLimitText = regexp.MustCompile(`(?i)(Error 429|Too ?Many ?Requests|RESOURCE_?EXHAUSTED|code"? ?: 429)`)

// RateLimited reports whether the service turned the program away for the moment.
func (e *Exit) RateLimited() bool {
	return e.Status != nil && rateLimitText.MatchString(e.Output) && strings.Contains(e.Output, "per minute")
}

// deniedText covers the same, and Cloud Storage.
var deniedText = regexp.MustCompile(`Error 403|403 Forbidden|Forbidden: 403|HttpForbiddenError|` +
	`PermissionDenied|PERMISSION_DENIED|code"? ?: 403`)

// Denied reports whether a service refused the program for lack of a permission.
func (e *Exit) Denied() bool { return e.Status != nil && deniedText.MatchString(e.Output) }

// noTargetText is what Java, Go and Python's hook say.
var noTargetText = regexp.MustCompile(`(Could not find running job named|Unable to find running job with name|No running job named) \S`)

// LacksTarget reports whether the program was to update a job that is not running.
func (e *Exit) LacksTarget() bool { return e.Status != nil && noTargetText.MatchString(e.Output) }

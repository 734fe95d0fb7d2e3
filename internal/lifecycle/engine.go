package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// Engine acts on jobs.
type Engine struct {
	client   *gcp.Client
	launcher *launch.Launcher
}

// New returns an engine.
func New(client *gcp.Client, launcher *launch.Launcher) *Engine {
	return &Engine{client: client, launcher: launcher}
}

// Outcome is how an operation ended.
type Outcome struct {
	// Applied is set once the wanted version is the one to keep in state, even if something failed after that.
	Applied  bool
	Warnings problem.List
	Err      error
}

// Interrupted reports whether the operation was asked to end before it had finished.
func (o Outcome) Interrupted() bool { return errors.Is(o.Err, context.Canceled) }

// operation is one apply or delete of one resource.
type operation struct {
	*Engine
	*Tracked
	Outcome
	deployed, wanted *Pipeline
	// namesakes are the jobs that had the resource's name when the operation last looked.
	namesakes namesakes
}

func (op *operation) warn(summary, format string, args ...any) {
	op.Warnings = append(op.Warnings, problem.Warn(summary, format, args...))
}

// Failure describes a job that ended badly, in its own words, without the secrets of the versions that it may run.
func (e *Engine) Failure(ctx context.Context, ref gcp.Ref, versions ...*launch.Spec) string {
	messages, err := e.client.Errors(ctx, ref)
	redactor := launch.Redactor(versions...)
	var text strings.Builder
	for _, message := range messages {
		text.WriteString("  " + strings.ReplaceAll(Shorten(redactor.Redact(message)), "\n", "\n  ") + "\n")
	}
	if err != nil {
		fmt.Fprintf(&text, "Its messages could not be read: %v\n", err)
	}
	return strings.TrimLeft(text.String()+"\nSee "+ref.ConsoleURL(), "\n")
}

// maxMessage keeps both ends of a long stack trace: Java names the cause first, Python last.
const maxMessage = 2000

// Shorten bounds one of a job's messages.
func Shorten(message string) string {
	if len(message) <= maxMessage {
		return message
	}
	return strings.ToValidUTF8(message[:maxMessage/2]+"\n…\n"+message[len(message)-maxMessage/2:], "")
}

package resources

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// operation is an action: a schema, a check of its configuration, and what it does.
type operation struct {
	name, doc  string
	attributes func() map[string]schema.Attribute
	check      func(Object) problem.List
	invoke     func(context.Context, *Settings, Object, *progress) error
	shared     *Shared
}

var (
	_ action.ActionWithValidateConfig = &operation{}
	_ action.ActionWithModifyPlan     = &operation{}
)

// Actions returns every action.
func Actions(shared *Shared) (all []func() action.Action) {
	for _, o := range []operation{runSchedule, takeSnapshot} {
		o.shared = shared
		all = append(all, func() action.Action { return &o })
	}
	return all
}

func (o *operation) Metadata(_ context.Context, _ action.MetadataRequest, response *action.MetadataResponse) {
	response.TypeName = o.name
}

func (o *operation) Schema(_ context.Context, _ action.SchemaRequest, response *action.SchemaResponse) {
	response.Schema = schema.Schema{MarkdownDescription: o.doc, Attributes: o.attributes()}
}

func (o *operation) ValidateConfig(_ context.Context, request action.ValidateConfigRequest, response *action.ValidateConfigResponse) {
	response.Diagnostics.Append(Diagnostics(o.check(ObjectOf(request.Config.Raw))...)...)
}

// ModifyPlan sees the values of variables, which validation does not.
func (o *operation) ModifyPlan(_ context.Context, request action.ModifyPlanRequest, response *action.ModifyPlanResponse) {
	response.Diagnostics.Append(Diagnostics(o.check(ObjectOf(request.Config.Raw))...)...)
}

func (o *operation) Invoke(ctx context.Context, request action.InvokeRequest, response *action.InvokeResponse) {
	config := ObjectOf(request.Config.Raw)
	if response.Diagnostics.Append(Diagnostics(o.check(config)...)...); response.Diagnostics.HasError() {
		return
	}
	p := &progress{send: func(event action.InvokeProgressEvent) {
		if ctx.Err() == nil { // Terraform 1.15 crashes on the second event after an interrupt, so the one is the result.
			response.SendProgress(event)
		}
	}}
	stop := p.repeat()
	err := o.invoke(ctx, o.shared.get(), config, p)
	stop()
	response.Diagnostics.Append(failure(err, "Cannot carry out "+o.name)...)
}

// progress prints an action's lines.
type progress struct {
	send func(action.InvokeProgressEvent)
	last atomic.Pointer[string]
}

func (p *progress) say(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	if previous := p.last.Swap(&line); previous == nil || *previous != line {
		p.send(action.InvokeProgressEvent{Message: line})
	}
}

const reminderPeriod = 30 * time.Second

// repeat prints the last line again now and then, since Terraform prints none of its own. No line may follow the end of Invoke.
func (p *progress) repeat() (stop func()) {
	stopped, start := make(chan struct{}), time.Now()
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-stopped:
				return
			case <-time.After(max(reminderPeriod, time.Since(start)/10)):
			}
			if line := p.last.Load(); line != nil {
				p.send(action.InvokeProgressEvent{Message: fmt.Sprintf("%s [%s elapsed]", *line, time.Since(start).Round(time.Second))})
			}
		}
	})
	return func() { close(stopped); running.Wait() }
}

func argument(doc string) schema.Attribute {
	return schema.StringAttribute{Optional: true, MarkdownDescription: doc}
}

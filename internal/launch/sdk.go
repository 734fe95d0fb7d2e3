package launch

import (
	"context"
	"fmt"
	"time"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
)

// probeTimeout bounds a look at an SDK's version, which is not worth holding up a plan for.
const probeTimeout = 20 * time.Second

// SDK reads a program's Beam version without running the pipeline. What cannot be read is left empty.
func (l *Launcher) SDK(ctx context.Context, spec *Spec) options.SDK {
	if !spec.Target.IsProgram() {
		return options.SDK{}
	}
	sdk, _ := l.sdks.Get(ctx, spec.Source.sdkKey(), func() (options.SDK, error) {
		ctx, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		switch spec.Target {
		case options.Java:
			return l.javaSDK(ctx, spec.Source), nil
		case options.Python:
			return pythonSDK(ctx, spec.Source), nil
		default:
			return goSDK(ctx, spec.Source), nil
		}
	})
	return sdk
}

func (s Source) sdkKey() string {
	return fmt.Sprintf("%q", []any{s.Jar, s.ClassPath, s.Binary, s.WorkerBinary, s.Package, s.Executable, s.WorkingDir, s.Env})
}

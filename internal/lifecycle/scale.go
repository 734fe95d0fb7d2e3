package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// boundNames are the in-flight options. The API's fields have the same names.
var boundNames = []string{options.MinWorkers, options.MaxWorkers, options.UtilizationHint}

// IsBound reports whether an option can be changed on a running job.
func IsBound(name string) bool { return slices.Contains(boundNames, name) }

func scalesInFlight(name string, wanted *Pipeline) bool {
	return IsBound(name) && wanted.Values.Number(name) <= options.MaxInFlightWorkers
}

func reportedBounds(job *pb.Job) options.Values {
	params, bounds := job.GetRuntimeUpdatableParams(), options.Values{}
	for name, value := range map[string]float64{
		options.MinWorkers: float64(params.GetMinNumWorkers()), options.MaxWorkers: float64(params.GetMaxNumWorkers()),
		options.UtilizationHint: params.GetWorkerUtilizationHint(),
	} {
		if value > 0 {
			// The service may keep the hint in single precision.
			bounds[name] = options.FormatNumber(math.Round(value*1e6) / 1e6)
		}
	}
	return bounds
}

// boundsToSet lists the in-flight settings that are not as wanted. An adopted job keeps those that are not configured.
func boundsToSet(t *Tracked, wanted *Pipeline) []string {
	return slices.DeleteFunc(slices.Clone(boundNames), func(name string) bool {
		return math.Abs(t.Options.Number(name)-wanted.Values.Number(name)) < 1e-6 || (t.Adopted != nil && wanted.Values[name] == "")
	})
}

func describeBounds(t *Tracked, wanted *Pipeline, names []string) (causes []string) {
	for _, name := range names {
		causes = append(causes, fmt.Sprintf("`%s` is %s and should be %s", name, cmp.Or(t.Options[name], "unset"), cmp.Or(wanted.Values[name], "unset")))
	}
	return causes
}

// unsettableBounds is a removed maximum: clearing it brings back the one that the job was launched with, if any.
func unsettableBounds(names []string, wanted *Pipeline) []string {
	if slices.Contains(names, options.MaxWorkers) && wanted.Values[options.MaxWorkers] == "" {
		return []string{options.MaxWorkers}
	}
	return nil
}

// scale brings the running job's in-flight settings to those of p. Sending it twice does no harm.
func (op *operation) scale(ctx context.Context, p *Pipeline) error {
	names := boundsToSet(op.Tracked, p)
	if len(names) == 0 {
		return nil
	}
	value := func(name string) (float64, bool) {
		return p.Values.Number(name), slices.Contains(names, name) && p.Values[name] != "" && scalesInFlight(name, p)
	}
	params := &pb.RuntimeUpdatableParams{}
	if workers, set := value(options.MinWorkers); set {
		params.MinNumWorkers = new(int32(workers))
	}
	if workers, set := value(options.MaxWorkers); set {
		params.MaxNumWorkers = new(int32(workers))
	}
	if hint, set := value(options.UtilizationHint); set {
		params.WorkerUtilizationHint = &hint
	}
	if err := gcp.Poll(ctx, func() (bool, error) { return true, op.client.Scale(ctx, op.Ref, params, names) }); err != nil {
		return problem.New("Cannot scale the job", "Job %s did not take the new %s: %w", op.ID, List(names), err)
	}
	scaled := options.Values{}
	maps.Copy(scaled, op.Options)
	for _, name := range names {
		scaled.Put(name, p.Values[name])
	}
	op.Options = scaled
	return nil
}

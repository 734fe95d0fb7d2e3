package lifecycle

import (
	"context"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
)

// Follow polls a job that no resource tracks, until reached is true of it or it has ended. It returns the job as last seen, or nil.
func (e *Engine) Follow(ctx context.Context, ref gcp.Ref, reached func(*pb.Job) bool) (*pb.Job, error) {
	return e.await(ctx, ref, func(job *pb.Job) (bool, error) { return reached(job), nil })
}

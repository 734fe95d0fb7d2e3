package resources

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
)

// timeoutsBlock is for a resource that checks its timeouts with duration. The library's own check would refuse "7d".
func timeoutsBlock(ctx context.Context, opts timeouts.Opts) schema.Block {
	block, _ := timeouts.Block(ctx, opts).(schema.SingleNestedBlock)
	for name, attribute := range block.Attributes {
		block.Attributes[name] = schema.StringAttribute{Optional: true, Description: attribute.GetDescription()}
	}
	return block
}

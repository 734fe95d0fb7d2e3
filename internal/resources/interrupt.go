package resources

import (
	"context"
	"sync"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

// patientStop holds the answer to a stop back until each action has delivered its result. From that answer on the plugin server drops
// an action's events, and Terraform takes an action that ends without any for a success.
type patientStop struct {
	Server
	// streaming is read-locked by each action.
	streaming sync.RWMutex
}

func (s *patientStop) InvokeAction(
	ctx context.Context, request *tfprotov6.InvokeActionRequest,
) (*tfprotov6.InvokeActionServerStream, error) {
	stream, err := s.Server.InvokeAction(ctx, request)
	if err != nil {
		return nil, err
	}
	return &tfprotov6.InvokeActionServerStream{Events: func(yield func(tfprotov6.InvokeActionEvent) bool) {
		s.streaming.RLock()
		defer s.streaming.RUnlock()
		stream.Events(yield)
	}}, nil
}

func (s *patientStop) StopProvider(ctx context.Context, request *tfprotov6.StopProviderRequest) (*tfprotov6.StopProviderResponse, error) {
	response, err := s.Server.StopProvider(ctx, request)
	s.streaming.Lock()
	defer s.streaming.Unlock()
	return response, err
}

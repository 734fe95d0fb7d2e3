package main

import (
	"fmt"
	"os"
	"path/filepath"

	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"google.golang.org/protobuf/proto"
)

// job is what the SDK staged and submitted, as files in a folder.
type job struct {
	dir, worker, options string
	pipeline             *pipepb.Pipeline
}

func loadJob(dir string) (*job, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	j := &job{
		dir: dir, worker: filepath.Join(dir, "worker"), options: filepath.Join(dir, "options.json"),
		pipeline: &pipepb.Pipeline{},
	}
	for _, path := range []string{j.worker, j.options} {
		if _, err := os.Stat(path); err != nil {
			return nil, err
		}
	}
	encoded, err := os.ReadFile(filepath.Join(dir, "pipeline.pb"))
	if err != nil {
		return nil, err
	}
	if err := proto.Unmarshal(encoded, j.pipeline); err != nil {
		return nil, fmt.Errorf("the staged pipeline cannot be read: %w", err)
	}
	return j, nil
}

// useWorkerPool swaps the job's container for the worker pool at address.
func (j *job) useWorkerPool(address string) error {
	payload, err := proto.Marshal(&pipepb.ExternalPayload{Endpoint: &pipepb.ApiServiceDescriptor{Url: address}})
	if err != nil {
		return err
	}
	for id, environment := range j.pipeline.GetComponents().GetEnvironments() {
		if id != "go" {
			return fmt.Errorf("the emulator runs only Go transforms, and this pipeline also needs environment %q", id)
		}
		environment.Urn, environment.Payload, environment.Dependencies = "beam:env:external:v1", payload, nil
	}
	return nil
}

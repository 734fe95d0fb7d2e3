package emulator

import (
	"fmt"
	"os"
	"path/filepath"

	"google.golang.org/protobuf/encoding/protojson"
)

// stagedProgram is what the Go SDK leaves for its workers.
type stagedProgram struct {
	workerURL, pipelineURL string
	options                []byte
}

// stagedGoProgram returns nil unless the Go SDK submitted the job.
func stagedGoProgram(j *job) *stagedProgram {
	if j.JobMetadata.SdkVersion.VersionDisplayName != sdkNames["GO"] {
		return nil
	}
	sdkOptions := j.Environment.SdkPipelineOptions
	staged := &stagedProgram{pipelineURL: sdkOptions.GetFields()["options"].GetStructValue().GetFields()["pipelineUrl"].GetStringValue()}
	staged.options, _ = protojson.Marshal(sdkOptions) // It was parsed from JSON.
	for _, file := range j.pool().Packages {
		if file.Name == "worker" {
			staged.workerURL = file.Location
		}
	}
	return staged
}

// unstage writes the files that the executor expects in dir.
func (e *Emulator) unstage(staged *stagedProgram, dir string) error {
	for _, file := range []struct{ name, url string }{{"worker", staged.workerURL}, {"pipeline.pb", staged.pipelineURL}} {
		content, found := e.Object(file.url)
		if !found {
			return fmt.Errorf("the staged %s is not at %q", file.name, file.url)
		}
		if err := os.WriteFile(filepath.Join(dir, file.name), content, 0o700); err != nil { //nolint:gosec // The worker is a program.
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, "options.json"), staged.options, 0o600)
}

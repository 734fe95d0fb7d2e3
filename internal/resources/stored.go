package resources

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/lifecycle"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// privateKey holds a private value. A release that cannot read it as it is needs a new key and an upgrade.
const privateKey = "job"

// private is what a job resource keeps besides its attributes.
type private struct {
	lifecycle.Record
	// These are the resolved values, where the attribute must stay as it was written: "".
	Name    string `json:"name,omitempty"`
	Project string `json:"project,omitempty"`
	Region  string `json:"region,omitempty"`
}

// stored is a job resource as Terraform's state has it.
type stored struct {
	lifecycle.Tracked
	attributes Object
	// deployed is the version that the attributes and the record describe.
	deployed *draft
}

func (j *job) load(attributes Object, privateJSON []byte) (*stored, error) {
	var p private
	if privateJSON != nil {
		if err := json.Unmarshal(privateJSON, &p); err != nil {
			return nil, problem.New("Unreadable state", "The resource's private state is damaged: %w. Remove the resource from state and import its job.", err)
		}
	}
	d := j.decode(attributes)
	s := &stored{attributes: attributes, deployed: d, Tracked: lifecycle.Tracked{
		Name: cmp.Or(p.Name, d.Name), Content: attributes.Text("source_digest"), Record: p.Record,
		State: pb.JobState(pb.JobState_value[attributes.Text("state")]), Type: pb.JobType(pb.JobType_value[attributes.Text("type")]),
	}}
	s.ID, s.Project, s.Region = attributes.Text("job_id"), cmp.Or(p.Project, d.Project), cmp.Or(p.Region, d.Region)
	d.Name, d.Project, d.Region = s.Name, s.Project, s.Region
	d.resolve(&Settings{}, func(name string) bool { return slices.Contains(s.Declared, name) })
	if privateJSON == nil {
		// State that was edited or rebuilt has lost it. What the attributes show is then all that is known.
		s.Options, s.Local = d.Values, d.Runner != ""
		s.Adopted = &lifecycle.Adopted{Unread: true, AllParameters: true}
	}
	d.Values, d.Labels, d.Derived = s.Options, attributes.Map("effective_labels"), nil
	return s, nil
}

// save returns attributes with the tracked job's outputs, and the private value.
func save(attributes Object, t *lifecycle.Tracked) (Object, []byte) {
	saved := maps.Clone(attributes)
	outputs := map[string]string{"id": "", "job_id": t.ID, "state": "", "type": "", "console_url": "", "source_digest": t.Content}
	if t.ID != "" {
		outputs["id"], outputs["state"] = t.ID, t.State.String()
	}
	if t.ID != "" && !t.Local && t.Region != "" {
		outputs["id"], outputs["console_url"] = t.Path("jobs"), t.ConsoleURL()
	}
	if t.Type != pb.JobType_JOB_TYPE_UNKNOWN {
		outputs["type"] = t.Type.String()
	}
	for name, value := range outputs {
		saved.put(name, value)
	}
	p := private{Record: t.Record}
	for name, resolved := range map[string]struct {
		value string
		kept  *string
	}{"name": {t.Name, &p.Name}, "project": {t.Project, &p.Project}, "region": {t.Region, &p.Region}} {
		if !present(saved[name]) {
			saved.put(name, resolved.value)
		} else if saved.Text(name) != resolved.value {
			*resolved.kept = resolved.value
		}
	}
	saved.nullUnknowns()
	privateJSON, _ := json.Marshal(p) // It holds only strings and booleans.
	return saved, privateJSON
}

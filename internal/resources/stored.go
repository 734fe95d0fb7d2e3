package resources

import (
	"cmp"
	"encoding/json"
	"maps"
	"strings"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/lifecycle"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// privateKey holds a private value. A release that cannot read it as it is needs a new key and an upgrade.
const privateKey = "pipeline"

// private is what a job resource keeps besides its attributes. It is all that the plan of its replacement is told.
type private struct {
	lifecycle.Tracked
	Protected bool `json:"protected,omitempty"`
	Abandons  bool `json:"abandons,omitempty"`
}

// stored is a job resource as Terraform's state has it.
type stored struct {
	lifecycle.Tracked
	// attributes are those in state, with the outputs that an earlier release did not have.
	attributes Object
	// applied is the attributes decoded. Only a program's are resolved, to read its content.
	applied *config
	job     *job
	// unread is set for a job that release 0.1.0 adopted, until a refresh has been saved.
	unread bool
}

// load takes a function that returns the private value under a key, or nil.
func (j *job) load(attributes Object, privateValue func(key string) []byte) (s *stored, err error) {
	s = &stored{attributes: attributes, applied: j.decode(attributes), job: j}
	if text := privateValue(privateKey); text != nil {
		err = json.Unmarshal(text, &s.Tracked)
	} else if text := privateValue(firstPrivateKey); text != nil {
		err = s.upgrade(text)
	} else {
		// Terraform withholds it from the destroy of a tainted resource, and state that was edited may have lost it.
		s.readOutputs()
		s.Local, s.Version = s.applied.Runner != "", j.decode(attributes).adoptedVersion(true)
		if s.unfinished() {
			s.Owed, s.Unproven = pipeline.Done, s.applied.Health != nil // Whichever milestone the configuration asks for.
		}
	}
	if err != nil {
		return nil, problem.New("Unreadable state", "The resource's private state is damaged: %w. "+
			"Remove the resource from state and import its job.", err)
	}
	if s.Version == nil {
		s.Version = pipeline.Version{}
	}
	if s.ID != "" && attributes.Text("job_name") == "" { // A plan without a refresh must promise the outputs that an apply will save.
		s.attributes = maps.Clone(s.attributes)
		putJobOutputs(s.attributes, &s.Tracked)
	}
	if s.applied.place(s.Configured()); s.applied.Target.IsProgram() {
		s.applied.resolve(&Settings{}, nil)
	}
	return s, nil
}

// readOutputs tracks the job that the attributes name.
func (s *stored) readOutputs() {
	a := s.attributes
	s.ID, s.Name, s.Project, s.Region = a.Text("job_id"), cmp.Or(a.Text("job_name"), a.Text("name")), a.Text("project"), a.Text("region")
	s.State, s.Type = pb.JobState(pb.JobState_value[a.Text("state")]), pb.JobType(pb.JobType_value[a.Text("type")])
	if ref, err := lifecycle.ParseRef(a.Text("id")); err == nil && ref.Project != "" {
		s.Location = ref.Location
	}
	if (s.applied.Target.IsProgram() || s.Name == a.Text("name")+options.ParallelSuffix) && s.ID != "" && s.applied.Runner == "" {
		actual := lifecycle.Placement{Location: s.Location, Name: s.Name}
		s.Name, s.Project, s.Region = cmp.Or(a.Text("name"), s.Name), cmp.Or(a.Text("project"), s.Project), cmp.Or(a.Text("region"), s.Region)
		s.Place(actual)
	}
	for _, path := range a.List("other_jobs") {
		ref, _ := lifecycle.ParseRef(path)
		s.Others = append(s.Others, pipeline.Other{Project: ref.Project, Region: ref.Region, ID: ref.ID})
	}
}

func (c *config) place(p lifecycle.Placement) {
	c.Name, c.Project, c.Region = p.Name, p.Project, p.Region
}

// declares reports whether the job's template took a parameter with a standard option's name as its own.
func (s *stored) declares(name string) bool {
	return s.Version.Text(pipeline.Parameters+"."+name) != ""
}

// previous rebuilds the launch of the configuration in state. Where the provider's defaults have changed since, the record decides.
func (s *stored) previous(settings *Settings) *config {
	c := s.job.decode(s.attributes)
	c.place(s.Configured())
	c.Name = cmp.Or(s.attributes.Text("name"), c.Name) // The job may be that of a rename which failed.
	deployed := s.Deployed()
	var declares func(string) bool
	if !c.Target.IsProgram() {
		declares = func(name string) bool { return deployed.Text(pipeline.Parameters+"."+name) != "" }
	}
	c.resolve(settings, declares)
	for _, option := range options.Catalog {
		name := option.Name
		recorded := !option.IsFreeText() && !deployed[name].Hashed
		if option.Defaultable() && recorded && c.written[name] == "" && pipeline.Differs(name, deployed, c.Version) {
			c.Values.Put(name, deployed.Text(name))
			delete(c.Version, name)
		}
	}
	c.addSpecToVersion()
	return c
}

// save returns attributes with the tracked job's outputs, and the private value.
func save(attributes Object, t *lifecycle.Tracked) (Object, []byte) {
	saved := maps.Clone(attributes)
	for _, name := range saved.among(jobOutputs) {
		saved.put(name, "")
	}
	if t.ID != "" {
		putJobOutputs(saved, t)
	}
	asked := t.Configured()
	for name, value := range map[string]string{"name": asked.Name, "project": asked.Project, "region": asked.Region, "loses_state": "false"} {
		if !present(saved[name]) {
			saved.put(name, value)
		}
	}
	saved.nullUnknowns()
	p := private{*t, saved.Text("deletion_protection") == "true", strings.EqualFold(saved.Text("on_delete"), string(pipeline.AbandonJob))}
	privateJSON, _ := json.Marshal(p) // It has nothing that cannot be encoded.
	return saved, privateJSON
}

func putJobOutputs(saved Object, t *lifecycle.Tracked) {
	saved.put("id", t.ID)
	saved.put("job_id", t.ID)
	saved.put("job_name", t.Name)
	// A new method must not change it, since other resources may depend on it.
	saved.put("source_digest", cmp.Or(t.Version.Text(pipeline.FormerContent), t.Version.Text(pipeline.Content)))
	if saved.put("state", t.State.String()); t.Missing && !pipeline.Ended(t.State) {
		saved.put("state", pb.JobState_JOB_STATE_UNKNOWN.String())
	}
	if !t.Local && t.Region != "" {
		saved.put("id", t.Ref().Path("jobs"))
		saved.put("console_url", t.Ref().ConsoleURL())
	}
	var others []string
	for _, other := range t.Further() {
		others = append(others, lifecycle.RefOf(other).Path("jobs"))
	}
	if others != nil {
		saved.putList("other_jobs", others)
	}
	if t.Type != pb.JobType_JOB_TYPE_UNKNOWN {
		saved.put("type", t.Type.String())
	}
	if saved.put("snapshot_id", t.Snapshot); !t.SnapshotExpiry.IsZero() {
		saved.put("snapshot_expires_at", t.SnapshotExpiry.UTC().Format(time.RFC3339))
	}
}

package provider

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/testenv"
)

// TestRandomSequences mixes what a user does with what happens to the service, and holds the sweep's invariants throughout.
func TestRandomSequences(t *testing.T) {
	t.Parallel()
	t.Log(testenv.Seed())
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			m := newModel(t)
			steps := []func(*rapid.T){
				m.edit, m.edit, m.revert, m.deploy, m.deploy, m.deploy, m.applyInjured, m.applyInjured, m.applyStale, m.planOnly,
				m.replace, m.destroyInjured, m.adoptAgain, m.renameByMistake,
				m.deployBad, m.actOutside, m.actOutside, m.armFault, m.wait, m.wait, m.missJob,
			}
			for range 1 + pick(t, "steps", 3, 5, 8, 11, 14) {
				pick(t, "step", steps...)(t)
				m.look()
			}
			m.finish(t)
		})
	})
}

// pick gives each choice the same chance. Rapid's own generators favour the first few.
func pick[T any](t *rapid.T, label string, choices ...T) T {
	index := rapid.Custom(func(t *rapid.T) (index int) {
		for range 10 {
			if index *= 2; rapid.Bool().Draw(t, "bit") {
				index++
			}
		}
		return index % len(choices)
	})
	return choices[index.Draw(t, label)]
}

type model struct {
	*audit
	isBatch   bool
	revisions int
	// rescaled is set once someone else has scaled a job, which may take minutes to show.
	rescaled bool
	// earlier has each configuration that was edited.
	earlier []values
}

func newModel(t *rapid.T) *model {
	w := newWorld(t, rapid.SliceOfDistinct(rapid.SampledFrom(emulator.AllSwitches()), rapid.ID).Draw(t, "switches")...)
	bystanders := w.addBystanders()
	m := &model{isBatch: rapid.Bool().Draw(t, "batch"), revisions: 1}
	w.tamper = m.completeJob
	var c *core
	if m.isBatch {
		c = pick(t, "kind", w.classicBatch, w.flexBatch, w.javaBatch)()
		c.set(values{"wait_until": pick(t, "wait", "done", "running"), "rerun_on": pick(t, "rerun_on", rerunChoices...)})
		if c.kind != batch {
			c.set(values{"experiments": []string{pausable}})
		}
	} else {
		c = pick(t, "kind", w.javaSnapshots, w.classicStreaming, w.flexStreaming, w.javaStreaming)()
		c.set(values{"on_outside_update": pick(t, "on_outside_update", "redeploy", "keep")})
		if c.config["update_strategy"] == nil {
			c.set(values{"update_strategy": pick(t, "strategy", "update", "update", "drain", "cancel", "parallel", "parallel")})
		}
		c.set(pick(t, "health check", nil, nil, check(nil), rollsBack, rollsBack))
	}
	m.audit = newAudit(c, bystanders)
	m.set(pick(t, "extra", nil, m.rotation(), values{"deletion_protection": true}))
	t.Log(m.kind, m.config)
	if rapid.Bool().Draw(t, "injured create") {
		m.applyInjured(t)
	} else {
		require.Empty(t, m.apply(m.plan(), true).errors)
		m.startAgain()
	}
	return m
}

const pausable = "pause_on_failure"

// completeJob adds what an SDK would, and runProgram leaves out.
func (m *model) completeJob(job map[string]any) {
	environment, _ := job["environment"].(values)
	if m.isBatch {
		environment["experiments"] = []string{pausable}
	}
	sdk, _ := environment["sdkPipelineOptions"].(values)
	if flags, _ := sdk["options"].(map[string]string); flags["diskSizeGb"] != "" {
		environment["workerPools"] = []values{{"kind": "harness", "diskSizeGb": flags["diskSizeGb"]}}
	}
}

var rerunChoices = []any{nil, nil, []string{"failed"}, []string{}}

func (m *model) secret() string { return fmt.Sprintf("%s-%d-x", secretMark, m.revisions) }

func (m *model) rotation() values {
	return values{"parameters_wo": values{"password": m.secret()}, "parameters_wo_version": fmt.Sprint(m.revisions)}
}

func (m *model) change(t *rapid.T, config values) {
	if fmt.Sprint(config["parameters_wo"]) != fmt.Sprint(m.config["parameters_wo"]) {
		m.ClearFaults() // They quote the secret, which no job can that never had it.
	}
	m.earlier, m.config = append(m.earlier, m.config), config
	t.Log("configuration:", m.config)
}

func (m *model) edit(t *rapid.T) {
	m.revisions++
	edits := []values{
		version(fmt.Sprint(m.revisions)), {"labels": values{"revision": fmt.Sprint(m.revisions)}}, {"disk_size_gb": 50 + m.revisions},
		m.rotation(), {"parameters_wo": nil, "parameters_wo_version": nil}, {"deletion_protection": m.config["deletion_protection"] != true},
	}
	if m.isBatch {
		edits = append(edits, values{"rerun_on": pick(t, "rerun_on", rerunChoices...)},
			values{"wait_until": pick(t, "wait", "launched", "running", "workers_ready", "done")})
	} else {
		edits = append(edits, values{"max_num_workers": 10 + m.revisions}, values{"min_num_workers": 1 + m.revisions%3},
			values{"desired_state": "running"}, values{"on_outside_update": pick(t, "on_outside_update", "redeploy", "keep")},
			values{"wait_until": pick(t, "wait", "launched", "running", "workers_ready")})
	}
	if m.config["update_strategy"] == "snapshot" && !m.tainted && m.state.Text("type") != "" {
		edits = append(edits, values{"name": pick(t, "name", "orders", "sales")})
	}
	if m.setting("update_strategy", "update") != "update" {
		edits = append(edits, values{"desired_state": "stopped"})
	}
	m.change(t, m.config.with(pick(t, "edit", edits...)))
}

func (m *model) revert(t *rapid.T) {
	if len(m.earlier) > 0 {
		m.change(t, m.earlier[max(0, len(m.earlier)-pick(t, "back", 1, 1, 2, 3))])
	}
}

// deploy applies a new version, which someone may take back at once.
func (m *model) deploy(t *rapid.T) {
	m.revisions++
	m.change(t, m.config.with(version(fmt.Sprint(m.revisions))))
	if m.applyInjured(t); pick(t, "take back", false, false, true) {
		m.revert(t)
	}
}

// deployBad is deploy for a version that no health check passes.
func (m *model) deployBad(t *rapid.T) {
	if m.config["health_check"] == nil {
		return
	}
	m.revisions++
	m.spoil(bad(fmt.Sprint(m.revisions)), throwing)
	m.change(t, m.config.with(version(bad(fmt.Sprint(m.revisions)))))
	if m.applyInjured(t); pick(t, "take back", false, true) {
		m.revert(t)
	}
}

func (m *model) applyInjured(t *rapid.T) {
	what := pick(t, "injury", slices.Concat(injuries, []injury{death, death, death, death, interrupted, interrupted, terminatedAlone})...)
	nth := pick(t, "call", 0, 0, 2, 4, 4, 8, 12, 16, 60) + pick(t, "offset", 0, 1, 2, 3)
	pending := pick(t, "pending", phase, phase, slowStart)
	t.Logf("%s at call %d, with jobs pending for %s", what, nth, time.Duration(pending))
	m.Configure(func(s *emulator.Settings) { s.Pending = pending })
	heal := m.injure(what, nth)
	r := m.apply(m.plan(), true)
	struck := heal()
	m.Configure(func(s *emulator.Settings) { s.Pending = phase })
	m.startAgain()
	if struck && (r.errors != "" || m.stopped) && rapid.Bool().Draw(t, "retry") {
		time.Sleep(pick(t, "retry after", 0, time.Hour))
		t.Log("retry")
		m.apply(m.plan(), true)
		m.startAgain()
	}
}

// slowStart leaves a job pending when the next apply begins.
const slowStart = emulator.Duration(8 * time.Second)

// startAgain is the time that Terraform takes to start and plan, which outlasts the lag of the service's lists.
func (*model) startAgain() { time.Sleep(2 * time.Second) }

// applyStale applies a saved plan after something else has happened, or a plan made without a refresh.
func (m *model) applyStale(t *rapid.T) {
	m.skipRefresh = rapid.Bool().Draw(t, "-refresh=false")
	p := m.plan()
	t.Log("a plan is saved; -refresh:", !m.skipRefresh)
	m.skipRefresh = false
	m.actOutside(t)
	m.apply(p, false)
	m.startAgain()
}

// planOnly saves no state. It also shows that the shortcut, and reading ahead, agree with the framework's own path.
func (m *model) planOnly(t *rapid.T) {
	m.ClearFaults()
	time.Sleep(5 * time.Second)
	quick := m.plan()
	m.checkPlan(quick)
	for _, other := range []*bool{&m.ordinary, &m.inFleet} {
		*other = true
		p := m.plan()
		*other = false
		require.Equal(t, p.report, quick.report)
		require.True(t, maps.EqualFunc(p.prior.state, quick.prior.state, tftypes.Value.Equal), "the refreshed states differ")
		require.True(t, maps.EqualFunc(p.values, quick.values, tftypes.Value.Equal), "the plans differ")
		require.Equal(t, decodePrivate(p.prior.private), decodePrivate(quick.prior.private))
		require.Equal(t, decodePrivate(p.private), decodePrivate(quick.private))
	}
}

// replace is `terraform taint`, `untaint`, or an apply with -replace.
func (m *model) replace(t *rapid.T) {
	switch {
	case m.state == nil:
	case m.tainted:
		t.Log("untaint")
		m.tainted, m.askedToReplace = false, false
	case rapid.Bool().Draw(t, "taint"):
		t.Log("taint")
		m.tainted, m.askedToReplace = true, true
	default:
		t.Log("-replace")
		m.forceReplace = true
		m.applyInjured(t)
		m.forceReplace = false
	}
}

func (m *model) destroyInjured(t *rapid.T) {
	config := m.config
	m.config = nil
	t.Log("destroy")
	m.applyInjured(t)
	m.config = config
}

// adoptAgain takes the pipeline's job into a new state, by an import or by a move from hashicorp/google.
func (m *model) adoptAgain(t *rapid.T) {
	m.ClearFaults()
	job := m.tracked()
	if job == nil || job != m.history[len(m.history)-1] || job.purged || (!job.working() && !job.batch()) {
		return
	} else if len(m.filter((*witnessed).live)) > 1 || job.Name != m.config["name"] || isBad(job.version) {
		return // An import takes one job, and takes it as it is.
	}
	kind, source := "google_dataflow_job", "template_gcs_path"
	if m.kind == flex {
		kind, source = "google_dataflow_flex_template_job", "container_spec_gcs_path"
	}
	if m.config[source] == nil || job.released || job.Labels["tf-secrets"] != "" || rapid.Bool().Draw(t, "import") {
		t.Log("import")
		m.adopt(m.importJob(job.Id))
		return
	}
	t.Log("move")
	m.adopt(m.moveFrom(kind, 1, values{
		"id": job.Id, "name": job.Name, "project": project, "region": region, "on_delete": "drain", source: m.config[source],
		"state": job.CurrentState.String(), "type": job.Type.String(), "parameters": values{"version": job.version},
		"enable_streaming_engine": m.config["enable_streaming_engine"],
	}))
}

// renameByMistake applies a replacement that could only do harm: to a name that will be the same, or from a source that is not there.
func (m *model) renameByMistake(t *rapid.T) {
	job, config := m.tracked(), m.config
	if job == nil || !job.working() || m.tainted || m.config["desired_state"] == "stopped" || m.config["update_strategy"] == "snapshot" {
		return
	}
	switch {
	case rapid.Bool().Draw(t, "unknown name"):
		m.knownAtApply = []string{"name"}
	case m.kind == classic:
		m.set(values{"name": "renamed", "template_gcs_path": "gs://bkt/mistyped"})
	case m.kind == flex:
		m.set(values{"name": "renamed", "container_spec_gcs_path": "gs://bkt/mistyped"})
	default:
		m.set(values{"name": "renamed", "java": values{"jar": "absent.jar", "executable": os.Args[0]}})
	}
	t.Log("rename by mistake")
	m.apply(m.plan(), true)
	m.config, m.knownAtApply = config, nil
	m.startAgain()
}

// finish lets the service recover, and then applies or destroys until nothing is left to do.
func (m *model) finish(t *rapid.T) {
	m.ClearFaults()
	if slices.ContainsFunc(m.history, func(job *witnessed) bool { return job.in(pb.JobState_JOB_STATE_PAUSED) }) {
		m.apply(m.plan(), true)
	}
	if isBad(m.wantedVersion()) {
		m.set(version(fmt.Sprint(m.revisions + 1)))
	}
	m.resumePaused()
	time.Sleep(5 * time.Second)
	if m.rescaled {
		m.letScalingShow()
	}
	if m.askedToReplace || m.tainted { // As the refusal says.
		m.set(values{"deletion_protection": false})
	}
	if pick(t, "destroy", false, false, true) && m.state != nil && m.state.Text("deletion_protection") != "true" {
		m.config = nil
	}
	m.converge()
	m.requireArrived()
	if job := m.tracked(); job != nil && job.working() && !job.batch() && m.config["deletion_protection"] != true {
		pick(t, "ending", func(*rapid.T) {}, m.changeAddress)(t)
	}
}

// changeAddress renames the resource without a `moved` block. Terraform orders neither the create nor the destroy before the other.
func (m *model) changeAddress(t *rapid.T) {
	both := []*core{m.resource(m.kind, m.config), m.core}
	if m.config = nil; rapid.Bool().Draw(t, "destroy first") {
		slices.Reverse(both)
	}
	errors := applyTogether(pick(t, "parallelism", 1, 2), both...)
	time.Sleep(10 * time.Second)
	m.look()
	require.Len(t, m.filter((*witnessed).working), 1, "a new address left %s\n%s", m.states(), errors)
}

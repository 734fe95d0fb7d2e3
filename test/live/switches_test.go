//go:build live

package live_test

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
)

// scenario does something with a few jobs. It asserts what the provider relies on, and settles the switches that it lists.
type scenario struct {
	play    func(*project)
	settles []emulator.Switch
	// terraform is set if it runs other processes, and spendsQuota if nothing else can run beside it.
	terraform, spendsQuota bool
}

func settles(play func(*project), switches ...emulator.Switch) scenario {
	return scenario{play: play, settles: switches}
}

var scenarios = map[string]scenario{
	"unknown job": settles(unknownJob),
	"starting job": settles(startingJob,
		emulator.ListsLag, emulator.NameFilterPartial, emulator.ValidateOnlyChecksName, emulator.EarlyDrainAccepted),
	"queued job":  settles(queuedJob, emulator.QueuedHidesLabels, emulator.QueuedHoldsNoName, emulator.QueuedRefusesCancel),
	"failed jobs": settles(failedJobs, emulator.FailedLauncherHasType, emulator.DescriptionViewFails),
	"scaled and updated job": settles(scaledAndUpdatedJob,
		emulator.FullViewFails, emulator.EngineNotEchoed, emulator.LaunchMaximumIgnored, emulator.MinWorkersIgnoredAtLaunch,
		emulator.ScalingAnswersWithJob, emulator.ScalingShowsLate, emulator.ScalingChangesPool, emulator.LabelUpdateIgnored,
		emulator.ClassicUpdateRefusesExtra, emulator.ReplacementRunsFirst, emulator.ReplacementNotEchoed, emulator.ListsCarryReplacementIDs),
	"job without the engine": settles(jobWithoutEngine,
		emulator.BoundsWithoutEngine, emulator.SubnetworkRewritten, emulator.UpdateSwitchesEngine, emulator.StoppingFreesName),
	"parallel update": settles(parallelUpdate, emulator.ParallelSetsReplacedBy),
	"flex job and its snapshot": settles(flexJobAndSnapshot,
		emulator.LaunchReplacesDefaults, emulator.SnapshotNotDescribed, emulator.FlexRestoresSnapshot, emulator.ExpiredSnapshotNotFound),
	"archived job": settles(archivedJob, emulator.ArchivedNotListed),
	"schedule":     settles(scheduledRuns, emulator.DeletedScheduleKeepsName),
	"metadata":     settles(metadata, emulator.AnyRegexSuffices, emulator.EmptyValueSkipsRegex, emulator.ClassicNeedsGraphOption),

	"quotas": {play: spentQuotas, spendsQuota: true, settles: []emulator.Switch{emulator.ValidateOnlySpendsQuota, emulator.JobQuotaIs429}},

	"flex job through Terraform":  {play: flexJobThroughTerraform, terraform: true},
	"batch job through Terraform": {play: batchJobThroughTerraform, terraform: true},
	"schedule through Terraform":  {play: scheduleThroughTerraform, terraform: true},
	"restore through Terraform":   {play: restoreThroughTerraform, terraform: true, settles: []emulator.Switch{emulator.RestoreNotEchoed}},
}

func TestEachSwitchIsSettledByOneScenario(t *testing.T) {
	var listed []emulator.Switch
	for _, s := range scenarios {
		listed = append(listed, s.settles...)
	}
	assert.Equal(t, emulator.AllSwitches(), slices.Sorted(slices.Values(listed)))
}

func TestScenarios(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(scenarios)) {
		t.Run(name, func(t *testing.T) {
			switch s := scenarios[name]; {
			case *emulated:
				t.Parallel()
				s.rehearse(t)
			case !s.spendsQuota:
				t.Parallel()
				s.play(onGoogle(t))
			case *quotas:
				s.play(onGoogle(t))
			default:
				t.Skip("this needs -quotas")
			}
		})
	}
}

// rehearse plays the scenario with no switch on and then with each of its own, which it must notice.
func (s scenario) rehearse(t *testing.T) {
	play := func(t *testing.T, on ...emulator.Switch) {
		check := func(p *project) {
			s.play(p)
			if on == nil {
				assert.ElementsMatch(p.t, s.settles, p.settled)
			} else {
				assert.Contains(p.t, p.settled, on[0])
			}
		}
		if s.terraform {
			check(onLoopback(t, on))
		} else {
			synctest.Test(t, func(t *testing.T) { check(inProcess(t, on)) })
		}
	}
	t.Run("no switch", func(t *testing.T) { play(t) })
	for _, name := range s.settles {
		t.Run(string(name), func(t *testing.T) { play(t, name) })
	}
}

// findings says how Google behaved, by switch.
var findings sync.Map

// settle notes which way a switch goes. On Google neither is a failure, since the provider must be safe both ways.
func (p *project) settle(name emulator.Switch, on bool) {
	p.t.Helper()
	p.settled = append(p.settled, name)
	switch {
	case p.emulator != nil:
		p.emulator.Configure(func(s *emulator.Settings) { assert.Equal(p.t, slices.Contains(s.Switches, name), on, name) })
	case on:
		findings.Store(name, "on")
	default:
		findings.Store(name, "off")
	}
}

// settleIf is for an observation that tells only under a condition, which the test cannot bring about.
func (p *project) settleIf(tells bool, name emulator.Switch, on bool) {
	p.t.Helper()
	if tells {
		p.settle(name, on)
	} else {
		p.t.Log("this run says nothing of", name)
	}
}

func printFindings(out io.Writer) {
	for _, name := range emulator.AllSwitches() {
		finding, _ := findings.LoadOrStore(name, "open")
		_, _ = fmt.Fprintf(out, "%-4s  %s: %s\n", finding, name, emulator.SwitchDocs[name])
	}
}

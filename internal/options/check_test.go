package options

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// ruleCases has the cases of every rule, by its name.
var ruleCases = func() map[string][]ruleCase {
	all := map[string][]ruleCase{}
	for _, cases := range []map[string][]ruleCase{
		limitCases, gatheringCases, identityCases, storageCases, networkCases, workerCases, featureCases, sdkCases, templateCases, googleCases,
		mistakeCases, imageCases,
	} {
		maps.Copy(all, cases)
	}
	return all
}()

func fires(c ruleCase) bool { return c.start != "" }

func eachCase(t *testing.T, test func(t *testing.T, rule *Rule, i int, c ruleCase)) {
	for _, rule := range Rules {
		t.Run(rule.Name, func(t *testing.T) {
			for i, c := range ruleCases[rule.Name] {
				test(t, rule, i, c)
			}
		})
	}
}

func TestEveryRuleHasACaseThatFiresItAndOneThatDoesNot(t *testing.T) {
	assert.Len(t, ruleCases, len(Rules), "two rules share a name, or cases name no rule")
	for _, rule := range Rules {
		assert.Regexp(t, `^[a-z]+(-[a-z]+)*$`, rule.Name)
		assert.Regexp(t, `^[A-Z].*\.$`, rule.Doc)
		assert.True(t, slices.ContainsFunc(ruleCases[rule.Name], fires), "nothing fires %s", rule.Name)
		assert.True(t, slices.ContainsFunc(ruleCases[rule.Name], func(c ruleCase) bool { return !fires(c) }), "nothing passes %s", rule.Name)
	}
}

func TestRules(t *testing.T) {
	eachCase(t, func(t *testing.T, rule *Rule, i int, c ruleCase) {
		found := c.findings(rule.Name)
		if !fires(c) {
			assert.Empty(t, found, "case %d", i)
		} else if assert.Len(t, found, 1, "case %d: %s", i, c.text) {
			assert.True(t, strings.HasPrefix(found[0], c.start), "case %d: %q does not start with %q", i, found[0], c.start)
			assert.Contains(t, found[0], c.text, "case %d", i)
			assert.NotContains(t, found[0], "%!", "case %d", i)
		}
	})
}

func TestSkippingARuleSilencesItUnlessItIsFixed(t *testing.T) {
	eachCase(t, func(t *testing.T, rule *Rule, _ int, c ruleCase) {
		found, skipping := c.findings(rule.Name), c.given(func(f *Facts) { f.Skip = []string{rule.Name} })
		for _, finding := range found {
			assert.Equal(t, !rule.Fixed, strings.Contains(finding, `add "`+rule.Name+"\" to `skip_rules`"), finding)
		}
		if rule.Fixed {
			assert.Equal(t, found, skipping.findings(rule.Name))
			return
		}
		assert.Empty(t, skipping.findings(rule.Name))
		assert.GreaterOrEqual(t, len(skipping.findings("")), len(c.findings(""))-len(found), "other rules fell silent")
	})
}

// The value that made a case pass may be the very one that is not known yet.
func TestAnUnknownValueFiresNoRule(t *testing.T) {
	eachCase(t, func(t *testing.T, rule *Rule, i int, c ruleCase) {
		if fires(c) {
			return
		}
		for name := range c.config.Values {
			assert.Empty(t, c.unknown(name).findings(rule.Name), "case %d without %s", i, name)
		}
		opaque := c.unknown("parameters")
		opaque.config.Parameters = nil
		assert.Empty(t, opaque.findings(rule.Name), "case %d without its parameters", i)

		pending := c.given(func(f *Facts) {
			f.UnknownParameters = slices.AppendSeq(f.UnknownParameters, maps.Keys(c.config.Parameters))
		})
		pending.config.Parameters = nil
		assert.Empty(t, pending.findings(rule.Name), "case %d without its parameters' values", i)

		unconfigured := c.given(func(f *Facts) { f.DefaultsUnknown = true })
		unconfigured.config.Defaults = nil
		assert.Empty(t, unconfigured.findings(rule.Name), "case %d without the provider", i)
	})
}

func TestOrdinaryJobsAreSilent(t *testing.T) {
	organisation := []string{
		TempLocation, "gs://acme-tmp/df", PublicIPs, "false", Subnetwork, "projects/host/regions/europe-west1/subnetworks/df", MachineType,
		"n2-standard-4",
		ServiceAccount, "df@acme-prod.iam.gserviceaccount.com", KMSKey, regionalKey, MaxWorkers, "50", StreamingMode, "at_least_once",
		UtilizationHint, "0.7",
		DiskType, "pd-ssd", DiskSize, "50", "network_tags", `["df"]`, "hot_key_logging_enabled", "true", "enable_image_streaming", "true",
		"launcher_machine_type", "e2-standard-4", Experiments, `["use_runner_v2","enable_streaming_rightfitting"]`, ServiceOptions,
		`["block_project_ssh_keys"]`,
	}
	for _, s := range []scenario{
		javaBatch, javaStream, pythonBatch, pythonStream, goBatch, goStream, classicBatch, classicStream, flexJava, flexJavaStream, flexPython,
		flexGo, localRun,
	} {
		own := s.with(NumWorkers, "2", MaxWorkers, "20").experiments("some_new_thing").parameters("input", "gs://bkt/in").labels("team", "data")
		for _, variant := range []scenario{s, own, own.defaults(organisation...), own.defaults(StreamingEngine, "true"),
			own.defaults(StreamingEngine, "false")} {
			assert.Empty(t, variant.findings(""), "%s %s", s.config.Target, s.config.Mode)
		}
	}
}

func TestAllProblemsAreFoundTogether(t *testing.T) {
	s := javaBatch.job(func(j *Job) { j.Name = "Orders" }).with(TempLocation, "/tmp", NumWorkers, "9", MaxWorkers, "3").parameters("update",
		"true")
	var summaries []string
	for _, p := range s.check() {
		summaries = append(summaries, p.Summary)
	}
	assert.ElementsMatch(t, []string{"Rule job-name", "Rule storage-path", "Rule worker-bounds", "Rule reserved-option"}, summaries)
}

func TestAValueFromParametersIsNeverQuoted(t *testing.T) {
	for _, name := range []string{
		"tempLocation", "workerRegion", "workerZone", "subnetwork", "serviceAccount", "dataflowKmsKey", "autoscalingAlgorithm", "numWorkers",
		"sdkContainerImage",
	} {
		found := javaBatch.with(TempLocation, "", StagingLocation, "gs://bkt/s").parameters(name, "Top Secret").findings("")
		require.Len(t, found, 1, name)
		assert.Contains(t, found[0], `at parameters["`+name+`"]`)
		assert.NotContains(t, strings.ToLower(found[0]), "secret")
	}
}

func TestNearMiss(t *testing.T) {
	candidates := []string{"inputTopic", "outputTopic", "outputTable", "url"}
	for text, want := range map[string]string{
		"input_topic": "inputTopic", "InputTopic": "inputTopic", "inptuTopic": "inputTopic", "outputTabel": "outputTable",
		"outputTopics": "outputTopic",
		"URL":          "url", "uri": "", "inputTable": "", "input": "", "": "",
	} {
		assert.Equal(t, want, NearMiss(text, candidates), text)
	}
	assert.Equal(t, ` Did you mean "soft-delete"?`, SuggestRule("soft_delete"))
	assert.Empty(t, SuggestRule("everything"))
}

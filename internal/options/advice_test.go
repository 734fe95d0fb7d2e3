package options

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/templatefile"
)

// A remedy does what a piece of advice says. words are the groups of the pattern that found the advice.
type remedy func(s scenario, p *problem.Problem, words []string) scenario

// goodValues are what a user would write when told to set an option, or to write it in some form.
var goodValues = Values{
	TempLocation: "gs://bkt/tmp", StagingLocation: "gs://bkt/staging", "save_heap_dumps_to_gcs_path": "gs://bkt/dumps",
	WorkerRegion: "us-east1", WorkerZone: zoneB, Zone: zoneB, Subnetwork: nearbySubnet, ServiceAccount: workerAccount, KMSKey: regionalKey,
	NumWorkers: "5", MaxWorkers: "30", StreamingEngine: "true", MachineType: "n4-standard-2", DiskSize: "50", DiskType: "pd-ssd",
	Image:       customImage,
	LegacyImage: customImage, PortableRunner: "true", "gbek": "type:GcpSecret;version_name:v", "job_endpoint": "localhost:8099",
	"network_tags": `["a","b"]`,
	Experiments:    `["a","b"]`, "files_to_stage": `["a","b.jar"]`,
}

func lastName(path string) string { return path[strings.LastIndex(path, ".")+1:] }

func faulted(p *problem.Problem) string {
	if len(p.Path) == 0 {
		return regexp.MustCompile("`default_options\\.(\\w+)`|$").FindStringSubmatch(p.Detail)[1]
	}
	return p.Path[len(p.Path)-1]
}

// write puts a value where the finding points. An empty one removes what is there.
func write(s scenario, p *problem.Problem, value string) scenario {
	switch name := faulted(p); {
	case name == "region":
		return s.in(s.config.Project, value)
	case name == "project":
		return s.in(value, s.config.Region)
	case name == "source":
		return s.from(value)
	case name == "create_from_snapshot":
		return s.given(func(f *Facts) { f.Restores = value })
	case name == "parameters" && value != "":
		return s.parameters(p.Key, value)
	case name == "parameters":
		s = s.parameters()
		delete(s.config.Parameters, p.Key)
		return s
	case len(p.Path) == 0:
		return s.defaults(name, value)
	default:
		return s.with(name, value)
	}
}

func writes(value string) remedy {
	return func(s scenario, p *problem.Problem, _ []string) scenario { return write(s, p, value) }
}

func writeWord(s scenario, p *problem.Problem, words []string) scenario { return write(s, p, words[1]) }

func writeGoodValue(s scenario, p *problem.Problem, _ []string) scenario {
	if faulted(p) == "source" {
		return s.from("gs://bkt/template")
	}
	return write(s, p, goodValues[faulted(p)])
}

func setNamed(s scenario, _ *problem.Problem, words []string) scenario {
	return s.with(lastName(words[1]), goodValues[lastName(words[1])])
}

func sets(pairs ...string) remedy {
	return func(s scenario, _ *problem.Problem, _ []string) scenario { return s.with(pairs...) }
}

func learns(change func(*Facts)) remedy {
	return func(s scenario, _ *problem.Problem, _ []string) scenario { return s.given(change) }
}

func replaceByNamed(s scenario, p *problem.Problem, words []string) scenario {
	return setNamed(write(s, p, ""), p, words)
}

func changesJob(change func(*Job)) remedy {
	return func(s scenario, _ *problem.Problem, _ []string) scenario { return s.job(change) }
}

func renameParameter(s scenario, p *problem.Problem, words []string) scenario {
	if faulted(p) == "parameters_wo" {
		return s.secrets(words[1])
	}
	return write(s, p, "").parameters(words[1], "projects/p/topics/t")
}

func plainFlagNames(s scenario, _ *problem.Problem, _ []string) scenario {
	s.config.Parameters = map[string]string{"input": "a"}
	return s.secrets("secret").with(Additional, `{"own":"c"}`)
}

var remedies = map[string]remedy{
	`Remove it\.|Remove this setting|Remove one of them|Keep one\.|Leave it out|Do not turn it off|Keep the parameter`: writes(""),

	"(?:[Ss]et|Use) `([a-z_.]+)`(?:[.,]| or| to at)": func(s scenario, p *problem.Problem, words []string) scenario {
		if strings.Contains(p.Detail, "Remove it and") || strings.Contains(p.Detail, "Use `") {
			return replaceByNamed(s, p, words)
		}
		return setNamed(s, p, words)
	},
	"or `(staging_location)`, here":    setNamed,
	"Set `(machine_type)` instead":     replaceByNamed,
	"set `(subnetwork)` to the subnet": setNamed,
	"To fix the zone, use": func(s scenario, _ *problem.Problem, _ []string) scenario {
		return s.in("acme", "us-east1").with(WorkerRegion, "", WorkerZone, "us-east1-b")
	},
	"Write `(gs://BUCKET|regions/|NAME@|projects/P|HOST/)|Name a folder|Choose a path|a name such as|an element of its own": writeGoodValue,
	"Use a version tag|Remove `serviceAccount:`": writeGoodValue,

	`Write (?:its region,|one such as|the ID, such as) "(.+?)"`: writeWord,
	"Write one of: (\\w+)|Write `(hyperdisk-balanced)`": func(s scenario, p *problem.Problem, words []string) scenario {
		return write(s, p, words[1]+words[2])
	},
	"Did you mean `(\\w+)`":    renameParameter,
	"Write the name alone":     plainFlagNames,
	"Set `project` here":       writes("acme"),
	"Set `region` here":        writes("us-east1"),
	`Write "16GB"`:             writes(`{"min_ram":"16GB"}`),
	"Write `pause_on_failure`": writes(`["pause_on_failure=pause_duration:7d"]`),
	"Remove the experiment":    sets(Experiments, ""),
	"Lower the one":            writes(""),
	"raise the other":          sets(MaxWorkers, "30"),
	"Keep the workers in":      sets(WorkerZone, zoneB),
	"need `worker_disk_type =": sets(DiskType, "hyperdisk-balanced", MachineType, "n4-standard-2"),
	"Remove `python.(\\w+)`":   func(s scenario, _ *problem.Problem, words []string) scenario { return s.with(words[1], "") },
	"workers run in (\\S+)\\. Use a subnetwork there": func(s scenario, p *problem.Problem, words []string) scenario {
		return write(s, p, "regions/"+words[1]+"/subnetworks/a")
	},
	"job is in (\\S+)\\. Use a key": func(s scenario, p *problem.Problem, words []string) scenario {
		return write(s, p, strings.Replace(regionalKey, "europe-west1", words[1], 1))
	},
	"A pipeline option belongs in": func(s scenario, p *problem.Problem, _ []string) scenario {
		return write(s, p, "").with(Additional, Encode(map[string]string{p.Key: "true"}))
	},
	"declare it in the template's metadata": func(s scenario, p *problem.Problem, _ []string) scenario {
		return s.declaring(append(slices.Clone(s.facts.Template.Metadata.Parameters), declaration{Name: p.Key})...)
	},
	"Launch it with dataflow_(classic|flex)": func(s scenario, _ *problem.Problem, words []string) scenario {
		return s.job(func(j *Job) { j.Target = Target(words[1]) })
	},
	"Give the path of the template": func(s scenario, _ *problem.Problem, _ []string) scenario { return s.ofKind(templatefile.Classic) },
	"keep at most 59": func(s scenario, _ *problem.Problem, _ []string) scenario {
		s.config.Labels, s.config.DefaultLabels = nil, nil
		return s.manyLabels(59)
	},
	"Use up to 1024":             changesJob(func(j *Job) { j.Name = "orders-1" }),
	"Use up to 63":               changesJob(func(j *Job) { j.Labels = map[string]string{"team": "data_1"} }),
	`use "prism"`:                changesJob(func(j *Job) { j.Runner = Prism }),
	"Make them agree":            changesJob(func(j *Job) { j.Region = "us-east1" }),
	"write `file":                learns(func(f *Facts) { f.YAML = "pipeline: {}" }),
	`Wait for "running"`:         learns(func(f *Facts) { f.WaitsDone = false }),
	"Use `update_strategy =":     learns(func(f *Facts) { f.Restores = strings.TrimPrefix(f.Restores, "update_strategy") }),
	"retention_duration_seconds": learns(func(f *Facts) { f.SoftDeleteBuckets = nil }),
	"Put the data in a file": func(s scenario, p *problem.Problem, _ []string) scenario {
		switch faulted(p) {
		case "parameters":
			return write(s, p, "gs://bkt/data")
		case "parameters_wo":
			return s.given(func(f *Facts) { f.Secrets = map[string]string{p.Key: "gs://bkt/data"} })
		}
		return write(s, p, "")
	},
	"Put the large text in Cloud ": learns(func(f *Facts) { f.RequestBytes = 100 }),
}

var (
	imperative = regexp.MustCompile(`[.:] (Set|Use|Write|Remove|Keep|Give|Put|Leave|Choose|Name|Lower|Make|Launch|Wait|Consider|Do not) `)
	quotedName = regexp.MustCompile("`([a-z_.]+)(?: = [^`]*)?`")
)

// eachFinding visits what every case finds, also on each other kind of resource that has the case's attributes.
func eachFinding(t *testing.T, visit func(t *testing.T, rule *Rule, s scenario, p *problem.Problem)) {
	for _, cases := range []map[string][]ruleCase{
		identityCases, storageCases, networkCases, workerCases, featureCases, sdkCases, templateCases,
	} {
		for name, list := range cases {
			t.Run(name, func(t *testing.T) {
				for _, c := range list {
					for _, s := range onEveryTarget(c.scenario) {
						for _, p := range s.check() {
							if p.Summary == summaryPrefix+name {
								visit(t, LookupRule(name), s, p)
							}
						}
					}
				}
			})
		}
	}
}

func onEveryTarget(s scenario) []scenario {
	all := []scenario{s}
	for _, target := range []Target{Classic, Flex, Java, Python, Go} {
		lacks := func(name string) bool { return !byName[name].Supports(target) }
		if !s.config.Target.IsProgram() || s.config.Runner != "" || slices.ContainsFunc(slices.Collect(maps.Keys(s.config.Values)), lacks) {
			continue
		}
		all = append(all, s.job(func(j *Job) {
			if j.Target = target; target == Classic {
				j.Language = ""
			} else if target != Flex {
				j.Language = target
			}
		}))
	}
	return all
}

func TestFollowingAdviceRemovesTheFindingAndAddsNoError(t *testing.T) {
	followed := map[string]int{}
	eachFinding(t, func(t *testing.T, rule *Rule, s scenario, p *problem.Problem) {
		advice, _, _ := strings.Cut(p.Detail, "\n\n")
		before, tried := s.findings(""), false
		for pattern, follow := range remedies {
			words := regexp.MustCompile(pattern).FindStringSubmatch(advice)
			if words == nil {
				continue
			}
			tried = true
			followed[pattern]++
			after := follow(s, p, words)
			if rule.Name == "label-format" {
				after.config.DefaultLabels = nil
			}
			for _, found := range after.findings("") {
				assert.NotContains(t, found, advice, "on %s, after %q", s.config.Target, words[0])
				if strings.HasPrefix(found, "error") {
					assert.Contains(t, before, found, "on %s, after %q in %q", s.config.Target, words[0], advice)
				}
			}
		}
		assert.True(t, tried || !imperative.MatchString(advice), "no remedy follows %q", advice)
	})
	assert.Len(t, followed, len(remedies), "a remedy follows no advice")
}

func TestAdviceNamesAttributesThatTheResourceHas(t *testing.T) {
	eachFinding(t, func(t *testing.T, _ *Rule, s scenario, p *problem.Problem) {
		start := imperative.FindStringIndex(p.Detail)
		if start == nil {
			return
		}
		for _, match := range quotedName.FindAllStringSubmatch(p.Detail[start[0]:], -1) {
			if option := byName[lastName(match[1])]; option != nil && !strings.HasPrefix(match[1], "default_options.") {
				assert.True(t, option.Supports(s.config.Target) && option.Applies(s.config.Mode), "on %s: %s", s.config.Target, p.Detail)
				assert.Equal(t, strings.Join(option.Path(s.config.Target), "."), match[1], "on %s: %s", s.config.Target, p.Detail)
			}
		}
	})
}

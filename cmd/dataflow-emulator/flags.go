package main

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
)

type config struct {
	settings                  emulator.Settings
	dataflowPort, storagePort int
	executor                  string
	seeds                     []string
	faults                    []emulator.Fault
	healths                   []emulator.Health
	command                   []string
}

func parseFlags(args []string) config {
	c := config{settings: emulator.DefaultSettings()}
	s := &c.settings
	flags := flag.NewFlagSet("dataflow-emulator", flag.ExitOnError)
	flags.Usage = func() { printUsage(flags) }

	flags.IntVar(&c.dataflowPort, "dataflow-port", 0, "`port` of the Dataflow API (default: a free one)")
	flags.IntVar(&c.storagePort, "storage-port", 0, "`port` of Cloud Storage (default: a free one)")
	flags.Func("seed", "`folder` to load into Cloud Storage, one subfolder a bucket; may repeat", func(dir string) error {
		c.seeds = append(c.seeds, dir)
		return nil
	})
	flags.StringVar(&c.executor, "executor", "", "`path` of dataflow-executor, to really run Go batch jobs (default: all jobs are simulated)")

	duration := func(value *emulator.Duration, name, usage string) { flags.TextVar(value, name, *value, usage) }
	duration(&s.Queued, "queued", "`time` that a flex launcher takes")
	duration(&s.FlexRSDelay, "flexrs-delay", "`time` that a FlexRS job is queued")
	duration(&s.Pending, "pending", "`time` that a job is pending")
	duration(&s.WorkerStart, "worker-start", "`time` from RUNNING to ready workers")
	duration(&s.BatchRun, "batch-run", "`time` that a simulated batch job works")
	duration(&s.Cancelling, "cancelling", "`time` that a cancel takes")
	duration(&s.Draining, "draining", "`time` that a drain takes")
	duration(&s.Snapshot, "snapshot", "`time` that a snapshot takes")
	duration(&s.Dispatch, "dispatch", "`time` from a call to run a schedule to its launch")
	duration(&s.MetricPeriod, "metric-period", "`time` between a job's samples in Cloud Monitoring")
	duration(&s.MetricDelay, "metric-delay", "`time` that a sample takes to show")
	duration(&s.Latency, "latency", "`time` added to every Dataflow call")
	flags.IntVar(&s.MaxActiveJobs, "max-active-jobs", 0, "jobs-per-project quota (default: none; Google's is 25)")
	flags.IntVar(&s.WritesPerMinute, "writes-per-minute", 0, "limit on launches, and on job updates (default: none; Google's is 60)")
	flags.IntVar(&s.PageSize, "page-size", 0, "most jobs on a page of a list (default 100)")

	flags.Func("switch", "comma-separated `names` of switches to turn on, or \"all\"; may repeat", func(names string) error {
		for name := range strings.SplitSeq(names, ",") {
			if name = strings.TrimSpace(name); name == "all" {
				s.Switches = append(s.Switches, emulator.AllSwitches()...)
			} else {
				s.Switches = append(s.Switches, emulator.Switch(name))
			}
		}
		return nil
	})
	flags.Func("fault", "fault in `JSON`, such as {\"effect\":\"refuse\",\"call\":\"launch\",\"times\":1}; may repeat",
		func(text string) error {
			c.faults = append(c.faults, emulator.Fault{})
			return emulator.DecodeStrict([]byte(text), &c.faults[len(c.faults)-1])
		})
	flags.Func("health", "health of streaming jobs in `JSON`, such as {\"job\":\"orders\",\"error\":\"Boom\"}; may repeat",
		func(text string) error {
			c.healths = append(c.healths, emulator.Health{Next: true})
			return emulator.DecodeStrict([]byte(text), &c.healths[len(c.healths)-1])
		})

	_ = flags.Parse(args) // It exits on an error.
	c.command = flags.Args()
	return c
}

func printUsage(flags *flag.FlagSet) {
	var usage strings.Builder
	usage.WriteString(`Usage: dataflow-emulator [flags] [-- command [args]]

Serves the Dataflow API and Cloud Storage on loopback. With a command, runs it against them and
exits with its status. Without one, prints the two variables to export and serves until stopped.

Flags:
`)
	out := flags.Output()
	flags.SetOutput(&usage)
	flags.PrintDefaults()
	usage.WriteString("\nSwitches, for behaviour that Google does not document:\n")
	for _, name := range emulator.AllSwitches() {
		fmt.Fprintf(&usage, "  %s\n    \t%s\n", name, emulator.SwitchDocs[name])
	}
	fmt.Fprintf(&usage, "\nCalls that a fault can name:\n  %s\n", strings.Trim(fmt.Sprint(emulator.Calls), "[]"))
	usage.WriteString("\nEffects of a fault:\n")
	for _, name := range slices.Sorted(maps.Keys(emulator.EffectDocs)) {
		fmt.Fprintf(&usage, "  %s\n    \t%s\n", name, emulator.EffectDocs[name])
	}
	_, _ = fmt.Fprint(out, usage.String())
}

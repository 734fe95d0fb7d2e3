package resources

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/cron"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/schedule"
)

// wantedSchedule is a schedule's configuration, decoded.
type wantedSchedule struct {
	// launch is each run, as a job of that kind would be.
	launch *config
	kind   *job
	// filled is the attributes with the defaults of those that are left out.
	filled Object
}

func (s *scheduled) wanted(ctx context.Context, attributes Object, settings *Settings, planning bool) *wantedSchedule {
	ofLaunch, filled := maps.Clone(attributes), maps.Clone(attributes)
	maps.DeleteFunc(ofLaunch, func(name string, _ tftypes.Value) bool { return slices.Contains(timing, name) })
	kind := s.launcher(attributes)
	c := kind.wanted(ctx, ofLaunch, nil, settings, planning)
	c.facts.Scheduled = true
	c.optionsUnknown = c.optionsUnknown || (attributes.opaque("template_gcs_path") && kind == s.flex)
	for name, usual := range map[string]string{
		"project": c.Project, "region": c.Region, schedulerRegion: c.Region, schedule.ZoneField: "UTC", schedule.RetriesField: "0",
		"paused": "false",
	} {
		if !attributes[name].IsNull() {
			continue
		}
		if filled.put(name, usual); usual == "" && c.facts.Unknown[strings.TrimPrefix(name, "scheduler_")] {
			filled.putUnknown(name)
		}
	}
	return &wantedSchedule{c, kind, filled}
}

// ref lacks the parts that are not known yet.
func (w *wantedSchedule) ref() gcp.Ref {
	ref := gcp.Ref{Project: w.launch.Project, Region: w.filled.Text(schedulerRegion), ID: w.launch.Name}
	if !w.filled.opaque(schedulerRegion) {
		ref.Region = cmp.Or(ref.Region, w.launch.Region)
	}
	return ref
}

func (w *wantedSchedule) paused() bool { return w.filled.Text("paused") == "true" }

// known reports whether all that goes into the schedule is, but perhaps for what its template declares.
func (w *wantedSchedule) known(settings *Settings) bool {
	return len(w.filled.unknownAttributes()) == 0 && !settings.Unknown["default_options"] && !settings.Unknown["default_labels"]
}

// readTemplate is the part of config.inspect that the request depends on.
func (w *wantedSchedule) readTemplate(ctx context.Context, settings *Settings) (err error) {
	if err := settings.online(); err != nil {
		return err
	}
	c := w.launch
	c.facts.Template, err = settings.Launcher.TemplateOf(ctx, c.Source)
	c.Mode, c.Language = launch.Describe(c.facts.Template)
	return err
}

func (w *wantedSchedule) encode(ctx context.Context, settings *Settings) (*schedule.Held, error) {
	spec := w.launch.Spec
	spec.Mode = options.Batch
	request, err := settings.Launcher.Request(ctx, spec, schedule.Labels(spec.Name))
	if err != nil {
		return nil, err
	}
	return w.encodeWith(request, settings)
}

func (w *wantedSchedule) encodeWith(request launch.Request, settings *Settings) (*schedule.Held, error) {
	a := w.filled
	retries, _ := strconv.ParseInt(a.Text(schedule.RetriesField), 10, 64) // It has been checked.
	return schedule.Definition{
		Cron: a.Text(schedule.CronField), TimeZone: cmp.Or(a.Text(schedule.ZoneField), "UTC"), Description: a.Text(schedule.DescriptionField),
		Account: schedulerAccount(a), Retries: retries, Launch: request,
	}.Encode(w.ref(), settings.Client.DataflowEndpoint)
}

// schedulerAccount takes an account's id too, as the workers' account does.
func schedulerAccount(a Object) string {
	email, _ := options.Lookup(options.ServiceAccount).Normalize(a.Text(schedule.AccountField))
	return email
}

func defaultsDigest(settings *Settings) string {
	return launch.Hash(settings.DefaultOptions, settings.DefaultLabels)[:12]
}

func (s *scheduled) ValidateConfig(ctx context.Context, request resource.ValidateConfigRequest, response *resource.ValidateConfigResponse) {
	if s.shared.get().Client != nil {
		return // The plan follows, and reports everything together.
	}
	attributes := ObjectOf(request.Config.Raw)
	if response.Diagnostics.Append(Diagnostics(checkTiming(attributes)...)...); attributes.given("name") {
		s.launcher(attributes).ValidateConfig(ctx, request, response)
	}
}

var emailForm = regexp.MustCompile(`^[^\s@:/]+@[^\s@:/]+\.[a-z]+$`)

// checkTiming covers the attributes that a job does not have.
func checkTiming(a Object) (problems problem.List) {
	refuse := func(name string, wrong bool, format string, args ...any) {
		if wrong && !a.Unknown(name) {
			problems = append(problems, problem.New("Invalid "+name, format, args...).At(name))
		}
	}
	if invalid := schedule.CheckName(a.Text("name")); invalid != nil && !a.Unknown("name") {
		problems = append(problems, invalid.At("name"))
	}
	_, err := cron.Parse(a.Text(schedule.CronField))
	refuse(schedule.CronField, err != nil, "%q cannot be used: %v. For 02:00 every day, write \"0 2 * * *\".", a.Text(schedule.CronField), err)
	_, err = cron.Zone(a.Text(schedule.ZoneField))
	refuse(schedule.ZoneField, err != nil, "%q cannot be used: %v. Write one such as \"Europe/Paris\" or \"UTC\", with its capitals.",
		a.Text(schedule.ZoneField), err)
	refuse(schedule.AccountField, !emailForm.MatchString(schedulerAccount(a)),
		"This is not an e-mail address. Write `NAME@PROJECT.iam.gserviceaccount.com`, without `serviceAccount:`.")
	retries, err := strconv.Atoi(cmp.Or(a.Text(schedule.RetriesField), "0"))
	refuse(schedule.RetriesField, err != nil || retries < 0 || retries > schedule.MaxRetries, "%s is not a whole number from 0 to %d.",
		a.Text(schedule.RetriesField), schedule.MaxRetries)
	refuse(schedule.DescriptionField, utf8.RuneCountInString(a.Text(schedule.DescriptionField)) > schedule.MaxDescription,
		"Scheduler takes at most %d characters.", schedule.MaxDescription)
	refuse(schedulerRegion, a.Text(schedulerRegion) != "" && !options.IsRegion(a.Text(schedulerRegion)),
		"%q is not a region. Write one such as \"europe-west1\".", a.Text(schedulerRegion))
	refuse("launch_options", a.Text("template_gcs_path") != "" && len(a.Map("launch_options")) > 0,
		"A classic template has no launcher. Remove it.")
	return problems
}

var (
	// An account's address holds its project's id, but for those of Compute Engine and of projects in a domain.
	accountProject = regexp.MustCompile(`^(?:[^@]+@([^.]+)\.iam|([^.@]+)@appspot)\.gserviceaccount\.com$`)
	projectID      = regexp.MustCompile(`^[a-z][-a-z0-9]*$`)
	endlessSource  = regexp.MustCompile(`(?m)^[^#\n]*\btype["']?\s*:\s*["']?(ReadFromPubSub(?:Lite)?|ReadFromKafka)\b`)
)

// doubts warns of what is likely a mistake, and would show only at the write or in a run.
func (w *wantedSchedule) doubts() (warnings problem.List) {
	warn := func(name, summary, format string, args ...any) {
		warnings = append(warnings, problem.Warn(summary, format, args...).At(name))
	}
	if overstep := cron.Overstep(w.filled.Text(schedule.CronField)); overstep != "" {
		warn(schedule.CronField, "Step is longer than its field", "In `cron`, %s. So only the first value counts, and the schedule runs more "+
			"often than the step says.", overstep)
	}
	account, project := strings.ToLower(schedulerAccount(w.filled)), w.launch.Project
	if match := accountProject.FindStringSubmatch(account); account != "" && !strings.HasSuffix(account, ".gserviceaccount.com") {
		warn(schedule.AccountField, "Scheduler needs a service account", "%s is no service account, and Scheduler can act as nothing else. "+
			"Write `NAME@PROJECT.iam.gserviceaccount.com`.", account)
	} else if match != nil && projectID.MatchString(project) && match[1]+match[2] != project {
		warn(schedule.AccountField, "Scheduler's account is of another project", "%s is of project %s, and Scheduler asks for an account of "+
			"the schedule's own, %s. The workers' `service_account_email` is another matter.", account, match[1]+match[2], project)
	}
	yaml := w.launch.Source.YAML
	match := endlessSource.FindStringSubmatch(yaml)
	if match != nil && !strings.Contains(yaml, "max_read_time") && !options.StreamingYAML(yaml) {
		warn("yaml_pipeline", "A run may never end", "The pipeline has %s, a source without an end. Its first run would fail, or stream and "+
			"block every other. Keep it running with dataflow_flex_template_job instead.", match[1])
	}
	return warnings
}

// checkShape is what no schedule can be written with.
func (w *wantedSchedule) checkShape() problem.List {
	if problems := checkTiming(w.filled); len(problems) > 0 {
		return problems
	}
	return w.kind.checkShape(w.launch)
}

// checkRuns adds a schedule's own rules to what a job's have found, once the template has been read.
func (w *wantedSchedule) checkRuns(found problem.List, settings *Settings) problem.List {
	c := w.launch
	asked := cmp.Or(c.Parameters["streaming"], options.DecodeMap(c.Values[options.Additional])["streaming"])
	if c.Mode == options.Streaming || strings.EqualFold(strings.TrimSpace(asked), "true") || options.StreamingYAML(c.Source.YAML) {
		// What the other rules say of a streaming job is beside the point.
		return options.ScheduleStreaming.Refuse(nil, c.Attribute(), "This is a streaming pipeline. Its first run would never end, and so "+
			"block every other. Keep it running with dataflow_%s_template_job instead.", c.Target)
	}
	const mostShown = 20
	credentials := c.Credentials()
	for _, at := range credentials[:min(len(credentials), mostShown)] {
		path := []string{at[0]}
		if option := options.Lookup(at[0]); option != nil {
			path = option.Path(c.Target)
		}
		found = append(found, options.ScheduleSecret.Refuse(c.skippedRules(settings), path, "`%s` holds a secret, by its name or its form, and "+
			"whoever can read the schedule could read it. Keep it in Secret Manager, and pass the name of its version.",
			strings.TrimSuffix(at[0]+"."+at[1], "."))...)
	}
	return found
}

// Package schedule keeps a Cloud Scheduler job that posts the launch of a template, and follows its runs.
package schedule

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"google.golang.org/api/cloudscheduler/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/cron"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// The states of a schedule that matter here. Any other keeps it from running.
const (
	Enabled = "ENABLED"
	Paused  = "PAUSED"
)

// Scheduler's limits and defaults.
const (
	MaxRetries     = 5
	MaxDescription = 500
	maxURI         = 2083
	maxBytes       = 1 << 20
	deadline       = 3 * time.Minute
	usualScope     = "https://www.googleapis.com/auth/cloud-platform"
)

// Held is a schedule as Scheduler holds it.
type Held = cloudscheduler.Job

// Definition is all that is written to a schedule.
type Definition struct {
	Cron, TimeZone, Description, Account string
	Retries                              int64
	Launch                               launch.Request
}

// Labels mark each run of the schedule of that name.
func Labels(name string) map[string]string {
	const longest = 63
	return map[string]string{options.ScheduleLabel: strings.ToLower(name[:min(len(name), longest)])}
}

// regionalEndpoint is the one kind of custom endpoint that Scheduler can reach, and that may be sent its token.
var regionalEndpoint = regexp.MustCompile(`^https://dataflow\.[-a-z0-9]+\.rep\.googleapis\.com$`)

// Encode returns the schedule to send. endpoint is the provider's for Dataflow.
func (d Definition) Encode(ref gcp.Ref, endpoint string) (*Held, error) {
	if !regionalEndpoint.MatchString(endpoint) {
		endpoint = "https://dataflow.googleapis.com"
	}
	method := "flexTemplates:launch"
	var message proto.Message = &pb.LaunchFlexTemplateRequest{LaunchParameter: d.Launch.Flex.GetLaunchParameter()}
	if classic := d.Launch.Classic; classic != nil {
		method, message = "templates:launch?gcsPath="+url.QueryEscape(classic.GetGcsPath()), classic.LaunchParameters
	}
	runs := d.Runs()
	uri := fmt.Sprintf("%s/v1b3/projects/%s/locations/%s/%s", endpoint, url.PathEscape(runs.Project), url.PathEscape(runs.Region), method)
	text, err := protojson.Marshal(message)
	var body bytes.Buffer
	switch err = cmp.Or(err, json.Compact(&body, text)); { // The library varies its spacing on purpose.
	case err != nil:
		return nil, err
	case len(uri) > maxURI:
		return nil, problem.New("Template's path is too long", "The launch's URL would have %d characters, and Scheduler takes %d.",
			len(uri), maxURI).At("template_gcs_path")
	case base64.StdEncoding.EncodedLen(body.Len())+2*maxURI > maxBytes:
		return nil, problem.New("Launch is too large", "The launch has %d bytes, which in base64 is over the 1 MB that Scheduler takes. "+
			"Put the large text in Cloud Storage and pass its path.", body.Len())
	}
	return &Held{
		Name: ref.Path("jobs"), Description: d.Description, Schedule: strings.Join(strings.Fields(d.Cron), " "), TimeZone: d.TimeZone,
		AttemptDeadline: fmt.Sprint(deadline.Seconds(), "s"), RetryConfig: &cloudscheduler.RetryConfig{RetryCount: d.Retries},
		HttpTarget: &cloudscheduler.HttpTarget{
			Uri: uri, HttpMethod: http.MethodPost, Headers: map[string]string{"Content-Type": "application/json"},
			Body: base64.StdEncoding.EncodeToString(body.Bytes()), OauthToken: &cloudscheduler.OAuthToken{ServiceAccountEmail: d.Account},
		},
	}, nil
}

var launchPath = regexp.MustCompile(`^/v1b3/projects/([^/]+)(?:/locations/([^/]+))?/(flexTemplates:launch|templates:launch|templates)$`)

// Decode reads a schedule, whoever wrote it. Its Launch is empty unless it posts the launch of a template.
func Decode(held *Held) Definition {
	target := cmp.Or(held.HttpTarget, &cloudscheduler.HttpTarget{})
	d := Definition{
		Cron: held.Schedule, TimeZone: held.TimeZone, Description: held.Description,
		Account: cmp.Or(target.OauthToken, &cloudscheduler.OAuthToken{}).ServiceAccountEmail,
		Retries: cmp.Or(held.RetryConfig, &cloudscheduler.RetryConfig{}).RetryCount,
	}
	uri, err := url.Parse(target.Uri)
	if err != nil || !launchPath.MatchString(uri.Path) {
		return d
	}
	match := launchPath.FindStringSubmatch(uri.Path)
	project, region := match[1], cmp.Or(match[2], uri.Query().Get("location"), "us-central1")
	parses := func(into proto.Message) bool {
		return protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(bodyOf(target), into) == nil
	}
	classic := func(path string, parameters *pb.LaunchTemplateParameters) *pb.LaunchTemplateRequest {
		return &pb.LaunchTemplateRequest{
			ProjectId: project, Location: region, Template: &pb.LaunchTemplateRequest_GcsPath{GcsPath: path}, LaunchParameters: parameters,
		}
	}
	flex, parameters, older := &pb.LaunchFlexTemplateRequest{}, &pb.LaunchTemplateParameters{}, &pb.CreateJobFromTemplateRequest{}
	switch method := match[3]; {
	case method == "flexTemplates:launch" && parses(flex):
		flex.ProjectId, flex.Location, d.Launch.Flex = project, region, flex
	case method == "templates:launch" && parses(parameters):
		d.Launch.Classic = classic(cmp.Or(uri.Query().Get("gcsPath"), uri.Query().Get("gcs_path")), parameters)
	case method == "templates" && parses(older):
		d.Launch.Classic = classic(older.GetGcsPath(),
			&pb.LaunchTemplateParameters{JobName: older.JobName, Parameters: older.Parameters, Environment: older.Environment})
	}
	return d
}

// WhyNoLaunch completes a sentence about a schedule whose Runs are empty. It quotes nothing of the body, which may hold a secret.
func WhyNoLaunch(held *Held) string {
	target := cmp.Or(held.HttpTarget, &cloudscheduler.HttpTarget{})
	if uri, err := url.Parse(target.Uri); err != nil || !launchPath.MatchString(uri.Path) {
		return "does not post the launch of a classic or flex template to Dataflow"
	}
	if invalid, is := errors.AsType[*json.SyntaxError](json.Unmarshal(bodyOf(target), new(any))); is {
		return fmt.Sprintf("posts to Dataflow a body that is not valid JSON, near byte %d. Correct it in Scheduler first", invalid.Offset)
	}
	return "posts to Dataflow a body that has no `jobName`, or has a value of the wrong type. Correct it in Scheduler first"
}

func bodyOf(target *cloudscheduler.HttpTarget) []byte {
	body, _ := base64.StdEncoding.DecodeString(target.Body) // What cannot be read differs from any launch.
	return body
}

// Runs says where the schedule's jobs run; its ID is their name. It is empty for a schedule that launches nothing.
func (d Definition) Runs() gcp.Ref {
	if classic := d.Launch.Classic; classic != nil {
		return gcp.Ref{Project: classic.ProjectId, Region: classic.Location, ID: classic.LaunchParameters.GetJobName()}
	}
	flex := d.Launch.Flex
	return gcp.Ref{Project: flex.GetProjectId(), Region: flex.GetLocation(), ID: flex.GetLaunchParameter().GetJobName()}
}

// Managed reports whether this provider wrote the launch.
func (d Definition) Managed() bool {
	return cmp.Or(d.Launch.Classic.GetLaunchParameters().GetEnvironment().GetAdditionalUserLabels()[options.ScheduleLabel],
		d.Launch.Flex.GetLaunchParameter().GetEnvironment().GetAdditionalUserLabels()[options.ScheduleLabel]) != ""
}

// Fields has a hash of each thing that decides what a schedule does, by a name to show. Spellings and defaults make no difference.
type Fields map[string]string

// The fields that are attributes too.
const (
	CronField        = "cron"
	ZoneField        = "time_zone"
	DescriptionField = "description"
	AccountField     = "scheduler_service_account_email"
	RetriesField     = "retry_count"
)

// FieldsOf takes a schedule apart.
func FieldsOf(held *Held) Fields {
	d, f, target := Decode(held), Fields{}, cmp.Or(held.HttpTarget, &cloudscheduler.HttpTarget{})
	f.put(CronField, CanonicalCron(d.Cron))
	f.put(ZoneField, CanonicalZone(d.TimeZone))
	f.put(DescriptionField, d.Description)
	f.put(AccountField, strings.ToLower(d.Account))
	f.put(RetriesField, d.Retries)
	f.putRetries(cmp.Or(held.RetryConfig, &cloudscheduler.RetryConfig{}))
	f.put("attemptDeadline", cmp.Or(durationOf(held.AttemptDeadline), deadline))
	f.put("httpMethod", cmp.Or(target.HttpMethod, http.MethodPost))
	f.put("scope", cmp.Or(cmp.Or(target.OauthToken, &cloudscheduler.OAuthToken{}).Scope, usualScope))
	for name, value := range target.Headers {
		if !ownHeader.MatchString(name) {
			f.put(http.CanonicalHeaderKey(name), value)
		}
	}
	if uri, err := url.Parse(target.Uri); err == nil {
		query := uri.Query()
		f.put("template_gcs_path", query["gcsPath"])
		query.Del("gcsPath")
		f.put("uri", uri.Scheme+"://"+uri.Host+uri.Path+"?"+query.Encode())
	}
	var body any
	if json.Unmarshal(canonicalBody(d.Launch, bodyOf(target)), &body) != nil {
		body = target.Body
	}
	f.putJSON("", body)
	return f
}

// ownHeader is one that Scheduler sets or replaces.
var ownHeader = regexp.MustCompile(`(?i)^(?:Host|Content-Length|User-Agent|X-Google-.*|X-AppEngine-.*|X-CloudScheduler.*)$`)

// putRetries takes the delays only where they have an effect, and are not the defaults.
func (f Fields) putRetries(retry *cloudscheduler.RetryConfig) {
	limit := durationOf(retry.MaxRetryDuration)
	if f.put("maxRetryDuration", limit); retry.RetryCount == 0 && limit == 0 {
		return
	}
	putUnusual := func(name string, value, usual int64) {
		if value != 0 && value != usual {
			f.put(name, value)
		}
	}
	putUnusual("minBackoffDuration", int64(durationOf(retry.MinBackoffDuration)), int64(5*time.Second))
	putUnusual("maxBackoffDuration", int64(durationOf(retry.MaxBackoffDuration)), int64(time.Hour))
	putUnusual("maxDoublings", retry.MaxDoublings, 5)
}

// canonicalBody respells the names, numbers and choices in a launch. One with a field that is not known stays as it is.
func canonicalBody(request launch.Request, body []byte) []byte {
	var message proto.Message = &pb.LaunchTemplateParameters{}
	if request.Flex != nil {
		message = &pb.LaunchFlexTemplateRequest{}
	}
	if protojson.Unmarshal(body, message) == nil {
		body, _ = protojson.Marshal(message) // It has just been read.
	}
	return body
}

func durationOf(text string) time.Duration {
	parsed, _ := time.ParseDuration(text) // An absent one is 0.
	return parsed
}

// CanonicalCron is the same for two spellings of the same times.
func CanonicalCron(text string) string {
	if times, err := cron.Parse(text); err == nil {
		return fmt.Sprint(times)
	}
	return text
}

// CanonicalZone is the same for every name of UTC.
func CanonicalZone(name string) string {
	if zone, err := cron.Zone(name); err == nil {
		return zone.String()
	}
	return name
}

func (f Fields) put(name string, value any) { f[name] = launch.Hash(fmt.Sprintf("%#v", value))[:12] }

func (f Fields) putJSON(path string, value any) {
	object, isObject := value.(map[string]any)
	if !isObject {
		f.put(cmp.Or(strings.TrimPrefix(strings.TrimPrefix(path, ".launchParameter"), "."), "body"), value)
	}
	for name, inner := range object {
		f.putJSON(path+"."+name, inner)
	}
}

// Digest stands for all the fields.
func (f Fields) Digest() string { return launch.Hash(options.Encode(map[string]string(f)))[:32] }

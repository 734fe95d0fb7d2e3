package launch

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// Request is the launch of a template: exactly one of the two.
type Request struct {
	Classic *pb.LaunchTemplateRequest
	Flex    *pb.LaunchFlexTemplateRequest
}

// Request builds the launch of a template for someone else to send. labels are the provider's own.
func (l *Launcher) Request(ctx context.Context, spec Spec, labels map[string]string) (Request, error) {
	return (&Prepared{Spec: spec, launcher: l}).request(ctx, Submission{Labels: labels})
}

func (p *Prepared) request(ctx context.Context, submission Submission) (request Request, err error) {
	rendered, err := p.render(submission)
	if err != nil {
		return request, problem.New("Cannot spell an option", "%w.", err).At(p.Attribute()...)
	}
	rendered.Environment["additionalUserLabels"] = merged(p.Labels, submission.Labels)
	rendered.Environment["additionalPipelineOptions"] = rendered.Flags
	if p.Target == options.Classic {
		request.Classic, err = p.classicRequest(rendered, submission)
	} else {
		request.Flex, err = p.flexRequest(ctx, rendered, submission)
	}
	return request, err
}

func (p *Prepared) launchTemplate(ctx context.Context, submission Submission, validateOnly bool) (job *pb.Job, err error) {
	switch request, invalid := p.request(ctx, submission); {
	case invalid != nil:
		return nil, invalid
	case request.Classic != nil:
		request.Classic.ValidateOnly = validateOnly
		job, err = p.launcher.client.LaunchClassic(ctx, request.Classic)
	default:
		request.Flex.ValidateOnly = validateOnly
		job, err = p.launcher.client.LaunchFlex(ctx, request.Flex)
	}
	if gcp.IsTemplateNotFound(err) {
		return nil, problem.New("Template not found", "%s does not exist. Check the path, or upload the template first.\n\n%w",
			p.templateURL(), err).At(p.Attribute()...)
	}
	return job, err
}

func (p *Prepared) classicRequest(rendered options.Rendered, submission Submission) (*pb.LaunchTemplateRequest, error) {
	environment := &pb.RuntimeEnvironment{}
	if err := fromJSON(rendered.Environment, environment); err != nil {
		return nil, err
	}
	return &pb.LaunchTemplateRequest{
		ProjectId: p.Project, Location: p.Region, Template: &pb.LaunchTemplateRequest_GcsPath{GcsPath: p.Source.Template},
		LaunchParameters: &pb.LaunchTemplateParameters{
			JobName: p.Name, Parameters: p.templateParameters(), Environment: environment,
			Update: submission.Update, TransformNameMapping: submission.Mapping,
		},
	}, nil
}

func (p *Prepared) flexRequest(
	ctx context.Context, rendered options.Rendered, submission Submission,
) (*pb.LaunchFlexTemplateRequest, error) {
	parameter := &pb.LaunchFlexTemplateParameter{
		JobName: p.Name, Parameters: p.templateParameters(), Environment: &pb.FlexTemplateRuntimeEnvironment{},
		Update: submission.Update, TransformNameMappings: submission.Mapping,
		Template: &pb.LaunchFlexTemplateParameter_ContainerSpecGcsPath{ContainerSpecGcsPath: p.templateURL()},
	}
	if err := fromJSON(rendered.Environment, parameter.Environment); err != nil {
		return nil, err
	}
	spec, _ := p.launcher.TemplateOf(ctx, p.Source) // One that cannot be read gives no location.
	parameter.Environment.StagingLocation = cmp.Or(parameter.Environment.StagingLocation, p.FlexStaging(spec, parameter.Parameters))
	parameter.LaunchOptions = p.LaunchOptions(p.Source.LaunchOptions)
	if p.Source.Container != nil {
		inline, err := p.Source.Container.message()
		if err != nil {
			return nil, err
		}
		parameter.Template = &pb.LaunchFlexTemplateParameter_ContainerSpec{ContainerSpec: inline}
	}
	return &pb.LaunchFlexTemplateRequest{ProjectId: p.Project, Location: p.Region, LaunchParameter: parameter}, nil
}

// templateURL is, for a YAML pipeline, the template that gcloud launches it with.
func (s *Spec) templateURL() string {
	if s.Source.YAML != "" {
		return "gs://dataflow-templates-" + s.Region + "/" + ReleaseName(cmp.Or(s.Source.YAMLRelease, "latest")) + "/flex/Yaml_Template"
	}
	return s.Source.Template
}

func (s *Spec) templateParameters() map[string]string {
	yaml := options.Values{}
	if inStorage(s.Source.YAML) {
		yaml.Put("yaml_pipeline_file", s.Source.YAML)
	} else {
		yaml.Put("yaml_pipeline", plainText(s.Source.YAML))
	}
	yaml.Put("jinja_variables", options.Encode(s.Source.Jinja))
	return merged(s.Parameters, s.Secrets, yaml)
}

func (c *Container) message() (*pb.ContainerSpec, error) {
	spec := &pb.ContainerSpec{
		Image:                           c.Image,
		SdkInfo:                         &pb.SDKInfo{Language: pb.SDKInfo_Language(pb.SDKInfo_Language_value[strings.ToUpper(c.Language)])},
		ImageRepositoryUsernameSecretId: c.UsernameSecret, ImageRepositoryPasswordSecretId: c.PasswordSecret,
		ImageRepositoryCertPath: c.CertificatePath,
	}
	file, err := c.File()
	if err != nil || c.Metadata == "" {
		return spec, err
	}
	spec.Metadata = &pb.TemplateMetadata{}
	return spec, fromJSON(file.Metadata, spec.Metadata)
}

func fromJSON(value any, into proto.Message) error {
	text, err := json.Marshal(value)
	if err == nil {
		err = protojson.Unmarshal(text, into)
	}
	if err != nil {
		return fmt.Errorf("the launch request cannot carry an option: %w", err)
	}
	return nil
}

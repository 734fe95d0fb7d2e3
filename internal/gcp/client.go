// Package gcp makes the Dataflow, Cloud Storage, Cloud Monitoring and Cloud Scheduler calls, with retries and typed errors.
package gcp

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/httptransport"
	dataflow "cloud.google.com/go/dataflow/apiv1beta3"
	"cloud.google.com/go/storage"
	"google.golang.org/api/cloudscheduler/v1"
	"google.golang.org/api/monitoring/v3"
	"google.golang.org/api/option"
)

// Config says where the services are and who calls them.
type Config struct {
	Caller
	// BillingProject and RequestReason are sent with every call.
	BillingProject, RequestReason string
	// The endpoints are scheme://host[:port]; empty means Google's.
	DataflowEndpoint, StorageEndpoint, MonitoringEndpoint, SchedulerEndpoint string
	// Anonymous neither looks up nor sends credentials.
	Anonymous bool
	UserAgent string
	// Transport replaces the network; nil means the real one.
	Transport http.RoundTripper
}

// Client is shared by every resource of one provider configuration.
type Client struct {
	Config
	credentials func() (*auth.Credentials, error)
	services    func() (*services, error)

	dataflow, storage, monitoring, scheduler *endpoint
}

type services struct {
	jobs      *dataflow.JobsV1Beta3Client
	messages  *dataflow.MessagesV1Beta3Client
	metrics   *dataflow.MetricsV1Beta3Client
	snapshots *dataflow.SnapshotsV1Beta3Client
	classic   *dataflow.TemplatesClient
	flex      *dataflow.FlexTemplatesClient
	storage   *storage.Client
	series    *monitoring.Service
	scheduler *cloudscheduler.ProjectsLocationsService
}

// endpoint is where a service is, and the attribute of the provider that says so.
type endpoint struct {
	attribute, url string
	patience       patience
}

// The libraries can log request bodies, which hold secrets.
var silent = slog.New(slog.DiscardHandler)

// New returns a client. It looks for credentials on first use, since local runs need none.
func New(config Config) *Client {
	c := &Client{
		Config:     config,
		dataflow:   &endpoint{attribute: "dataflow_endpoint", url: cmp.Or(config.DataflowEndpoint, "https://dataflow.googleapis.com")},
		storage:    &endpoint{attribute: "storage_endpoint", url: cmp.Or(config.StorageEndpoint, "https://storage.googleapis.com")},
		monitoring: &endpoint{attribute: "monitoring_endpoint", url: cmp.Or(config.MonitoringEndpoint, "https://monitoring.googleapis.com")},
		scheduler:  &endpoint{attribute: "scheduler_endpoint", url: cmp.Or(config.SchedulerEndpoint, "https://cloudscheduler.googleapis.com")},
	}
	c.credentials = sync.OnceValues(config.load)
	c.services = sync.OnceValues(c.connect)
	return c
}

// Ready reports whether there are credentials to call with.
func (c *Client) Ready() error {
	_, err := c.services()
	return err
}

// Token returns an access token of the provider's caller.
func (c *Client) Token(ctx context.Context) (*auth.Token, error) {
	if c.Anonymous {
		return &auth.Token{Value: "anonymous"}, nil
	}
	credentials, err := c.credentials()
	if err != nil {
		return nil, err
	}
	return credentials.Token(ctx)
}

func (c *Client) connect() (*services, error) {
	client, err := c.httpClient()
	if err != nil {
		return nil, err
	}
	ctx := context.Background()
	at := func(endpoint string) []option.ClientOption {
		return []option.ClientOption{option.WithHTTPClient(client), option.WithEndpoint(endpoint), option.WithLogger(silent)}
	}
	options := at(c.dataflow.url)
	scheduler, err := cloudscheduler.NewService(ctx, at(c.scheduler.url+"/")...)
	if err != nil {
		return nil, err
	}
	s := services{scheduler: scheduler.Projects.Locations}
	var errs [8]error
	s.jobs, errs[0] = dataflow.NewJobsV1Beta3RESTClient(ctx, options...)
	s.messages, errs[1] = dataflow.NewMessagesV1Beta3RESTClient(ctx, options...)
	s.metrics, errs[2] = dataflow.NewMetricsV1Beta3RESTClient(ctx, options...)
	s.snapshots, errs[3] = dataflow.NewSnapshotsV1Beta3RESTClient(ctx, options...)
	s.classic, errs[4] = dataflow.NewTemplatesRESTClient(ctx, options...)
	s.flex, errs[5] = dataflow.NewFlexTemplatesRESTClient(ctx, options...)
	s.series, errs[7] = monitoring.NewService(ctx, at(c.monitoring.url+"/")...)
	// The HTTP client authenticates. Unless told so, this library looks for default credentials as well.
	// Its default for reads, the XML API, would drop the path of an endpoint.
	options = append(at(c.storage.url+"/storage/v1/"), option.WithoutAuthentication(), storage.WithJSONReads())
	if s.storage, errs[6] = storage.NewClient(ctx, options...); errs[6] == nil {
		s.storage.SetRetry(storage.WithPolicy(storage.RetryNever)) // Its own retries have no end.
	}
	return &s, errors.Join(errs[:]...)
}

func (c *Client) httpClient() (*http.Client, error) {
	options := &httptransport.Options{
		DisableAuthentication: c.Anonymous, DisableTelemetry: true, BaseRoundTripper: c.Transport, Logger: silent,
		Headers: http.Header{"User-Agent": {c.UserAgent}}, UniverseDomain: universe,
	}
	if c.RequestReason != "" {
		options.Headers.Set("X-Goog-Request-Reason", c.RequestReason)
	}
	if c.BillingProject != "" {
		options.Headers.Set("X-Goog-User-Project", c.BillingProject)
	}
	if !c.Anonymous {
		var err error
		if options.Credentials, err = c.credentials(); err != nil {
			return nil, err
		}
	}
	client, err := httptransport.NewClient(options)
	if err != nil {
		return nil, err
	}
	client.Transport = watchedTransport{loggedTransport{client.Transport}}
	return client, nil
}

// Location is a project and a region.
type Location struct{ Project, Region string }

// Ref names a job or a snapshot.
type Ref struct {
	Location
	ID string
}

// Path is the full name in a collection: "jobs" or "snapshots".
func (r Ref) Path(collection string) string {
	return strings.Join([]string{"projects", r.Project, "locations", r.Region, collection, r.ID}, "/")
}

// ConsoleURL is a job's page in the Google Cloud console.
func (r Ref) ConsoleURL() string {
	return "https://console.cloud.google.com/dataflow/jobs/" + r.Region + "/" + r.ID + "?project=" + r.Project
}

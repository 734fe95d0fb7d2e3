// Package registry reads container images' descriptions from their registries, and says how to reach those.
package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/memo"
)

const (
	// lookTimeout bounds a look at one image, which is not worth holding up a plan for.
	lookTimeout = 10 * time.Second
	// retryAfter is how long a registry that did not answer is left alone, so that a hundred images wait no longer than one.
	retryAfter = 2 * time.Minute
)

// Client is shared by the resources of one Terraform run, which ask about each image once between them.
type Client struct {
	google  *gcp.Client
	puller  func() (*remote.Puller, error)
	digests memo.Map[string, string]
	images  memo.Map[string, Image]
	configs memo.Map[string, Image]
	// silent has the time at which a registry last ran out of time.
	silent sync.Map
}

// New returns a client that calls Google's registries as the provider's caller.
func New(google *gcp.Client) *Client {
	c := &Client{google: google}
	c.puller = sync.OnceValues(func() (*remote.Puller, error) {
		quick := remote.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Steps: 3}
		return remote.NewPuller(append(c.Options(context.Background()), remote.WithRetryBackoff(quick))...)
	})
	return c
}

// Options are for any call of the library's. Google's registries get the provider's token, and others what Docker is logged in with.
func (c *Client) Options(ctx context.Context) []remote.Option {
	return []remote.Option{
		remote.WithContext(ctx), remote.WithAuthFromKeychain(keychain{c.google}), remote.WithUserAgent(c.google.UserAgent),
		remote.WithTransport(cmp.Or(c.google.Transport, remote.DefaultTransport)),
	}
}

type keychain struct{ google *gcp.Client }

func (k keychain) Resolve(target authn.Resource) (authn.Authenticator, error) {
	return k.ResolveContext(context.Background(), target)
}

func (k keychain) ResolveContext(ctx context.Context, target authn.Resource) (authn.Authenticator, error) {
	switch host := strings.ToLower(target.RegistryStr()); {
	case host != "gcr.io" && !strings.HasSuffix(host, ".gcr.io") && !strings.HasSuffix(host, ".pkg.dev"):
		return dockerLogin(ctx, target)
	case k.google.Anonymous:
		return authn.Anonymous, nil
	}
	return googleLogin(k), nil
}

// dockerLogin does not wait past ctx, as the library would for a credential helper that hangs or prompts.
func dockerLogin(ctx context.Context, target authn.Resource) (authn.Authenticator, error) {
	var login authn.Authenticator
	done := make(chan error, 1)
	go func() {
		var err error
		login, err = authn.DefaultKeychain.ResolveContext(ctx, target)
		done <- err
	}()
	select {
	case err := <-done:
		// A helper that is not installed has no login, and a public image needs none. Docker's library keeps only the error's text.
		if err != nil && strings.Contains(err.Error(), exec.ErrNotFound.Error()) {
			return authn.Anonymous, nil
		}
		return login, err
	case <-ctx.Done():
		return nil, fmt.Errorf("the credential helper in Docker's configuration does not answer: %w", ctx.Err())
	}
}

// googleLogin gets the token when it is needed, since a push can outlast one.
type googleLogin struct{ google *gcp.Client }

func (g googleLogin) Authorization() (*authn.AuthConfig, error) {
	return g.AuthorizationContext(context.Background())
}

func (g googleLogin) AuthorizationContext(ctx context.Context) (*authn.AuthConfig, error) {
	token, err := g.google.Token(ctx)
	if err != nil {
		return nil, err
	}
	return &authn.AuthConfig{Username: "oauth2accesstoken", Password: token.Value}, nil
}

// Watches reports whether the jobs' images at a reference are looked at. With the emulator's endpoints, those are on this machine.
func (c *Client) Watches(image string) bool {
	ref, err := name.ParseReference(image)
	if err != nil {
		return false
	}
	host, _, _ := net.SplitHostPort(ref.Context().RegistryStr())
	return !c.google.Anonymous || host == "localhost" || net.ParseIP(host).IsLoopback()
}

// Forget drops what a tag was seen to stand for, since this apply may have pushed it.
func (c *Client) Forget(image string) {
	c.digests.Forget(image)
	c.images.Forget(image)
}

// ErrMissing is a registry's own word that it has no such image.
var ErrMissing = errors.New("the registry has no such image")

// look runs a read with a time limit, and puts its failure into words that quote nothing of the answer.
func look[T any](ctx context.Context, c *Client, image string, read func(context.Context, *remote.Puller, name.Reference) (T, error)) (
	result T, err error,
) {
	ref, err := name.ParseReference(image)
	if err != nil {
		return result, errors.New("it is not an image reference")
	}
	host := ref.Context().RegistryStr()
	noAnswer := fmt.Errorf("%s does not answer", host)
	if since, found := c.silent.Load(host); found && time.Since(since.(time.Time)) < retryAfter { //nolint:forcetypeassert // See silent.
		return result, noAnswer
	}
	puller, err := c.puller()
	if err != nil {
		return result, err
	}
	bounded, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	result, err = read(bounded, puller, ref)
	refusal, refused := errors.AsType[*transport.Error](err)
	switch {
	case refused && isMissing(refusal):
		return result, ErrMissing
	case refused:
		return result, fmt.Errorf("%s answers %d %s", host, refusal.StatusCode, http.StatusText(refusal.StatusCode))
	case err != nil && bounded.Err() != nil && ctx.Err() == nil:
		c.silent.Store(host, time.Now())
		return result, noAnswer
	}
	return result, err
}

// isMissing needs the registry's code, since a proxy in the way may answer 404 too.
func isMissing(refusal *transport.Error) bool {
	return refusal.StatusCode == http.StatusNotFound && slices.ContainsFunc(refusal.Errors, func(d transport.Diagnostic) bool {
		return d.Code == transport.ManifestUnknownErrorCode || d.Code == transport.NameUnknownErrorCode
	})
}

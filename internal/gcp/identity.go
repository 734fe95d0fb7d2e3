package gcp

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"
	"cloud.google.com/go/auth/credentials/impersonate"
	"cloud.google.com/go/auth/httptransport"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/textfile"
)

// Identity says who the provider acts as. The zero value means application default credentials.
type Identity struct {
	// Credentials is the path or the content of a credentials file.
	Credentials string
	AccessToken string
	Impersonate string
	Delegates   []string
}

// Explicit reports whether the identity is anything but the default credentials.
func (i Identity) Explicit() bool {
	return i.Credentials != "" || i.AccessToken != "" || i.Impersonate != ""
}

var scopes = []string{"https://www.googleapis.com/auth/cloud-platform", "https://www.googleapis.com/auth/userinfo.email"}

func (c Config) load() (*auth.Credentials, error) {
	source, err := c.source()
	if err != nil {
		return nil, err
	}
	source.TokenProvider = advisedTokens{source.TokenProvider, "Check the provider's `credentials` or `access_token`, or run `gcloud auth application-default login`."}
	if c.Impersonate == "" {
		return source, nil
	}
	client, err := httptransport.NewClient(&httptransport.Options{Credentials: source, BaseRoundTripper: c.Transport, DisableTelemetry: true, Logger: silent})
	if err != nil {
		return nil, err
	}
	target, err := impersonate.NewCredentials(&impersonate.CredentialsOptions{
		TargetPrincipal: c.Impersonate, Delegates: c.Delegates, Scopes: scopes, Credentials: source, Client: client, Logger: silent,
	})
	if err != nil {
		return nil, err
	}
	target.TokenProvider = advisedTokens{target.TokenProvider, "Check the provider's `impersonate_service_account`, on which the caller needs roles/iam.serviceAccountTokenCreator."}
	return target, nil
}

func (i Identity) source() (*auth.Credentials, error) {
	options := &credentials.DetectOptions{Scopes: scopes, Logger: silent}
	switch {
	case i.AccessToken != "":
		return auth.NewCredentials(&auth.CredentialsOptions{TokenProvider: fixedToken(i.AccessToken)}), nil
	case i.Credentials != "":
		found, err := parseCredentials(i.Credentials, options)
		if err != nil {
			return nil, problem.New("Unusable credentials", "The provider's `credentials` (or GOOGLE_CREDENTIALS) must be "+
				"the path or the content of a Google credentials file in JSON: %w.", err)
		}
		return found, nil
	}
	found, err := credentials.DetectDefault(options)
	if err != nil {
		return nil, problem.New("No Google credentials", "Set `credentials` or `access_token` on the provider, or run "+
			"`gcloud auth application-default login`.\n\n%w", err)
	}
	return found, nil
}

// parseCredentials never quotes its input, which may be a mangled key.
func parseCredentials(pathOrContent string, options *credentials.DetectOptions) (*auth.Credentials, error) {
	content := []byte(pathOrContent)
	if !strings.Contains(pathOrContent, `"`) {
		path := pathOrContent
		if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
			home, _ := os.UserHomeDir()
			path = filepath.Join(home, rest)
		}
		var err error
		if content, err = os.ReadFile(path); err != nil {
			return nil, errors.Unwrap(err)
		}
	}
	content, err := textfile.Decode(content)
	var file struct {
		Type       credentials.CredType
		PrivateKey string `json:"private_key"`
	}
	if err != nil || json.Unmarshal(content, &file) != nil || file.Type == "" {
		return nil, errors.New(`it is not a JSON object with a "type"`)
	}
	// The library would parse the key only at the first call.
	if block, _ := pem.Decode([]byte(file.PrivateKey)); file.Type == credentials.ServiceAccount && block == nil {
		return nil, errors.New(`its "private_key" is not in PEM form; its line breaks may have been lost or escaped twice`)
	}
	return credentials.NewCredentialsFromJSON(file.Type, content, options)
}

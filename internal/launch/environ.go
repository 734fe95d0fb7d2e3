package launch

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
)

// environ is the program's whole environment. The caller revokes the credentials in it.
func (p *Prepared) environ(
	ctx context.Context, submission Submission, args []string, l *listener,
) (environ []string, revoke func(), err error) {
	client, revoke := p.launcher.client, func() {}
	defaults := []string{"TMPDIR=" + p.dir}
	locale := cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG"), "C")
	if p.Target == options.Java && (locale == "C" || locale == "POSIX") {
		defaults = append(defaults, "LC_ALL=C.UTF-8") // In those the JVM garbles arguments that are not ASCII.
	}
	if client.StorageEndpoint != "" && (p.Target == options.Python || client.Anonymous) {
		defaults = append(defaults, "STORAGE_EMULATOR_HOST="+client.StorageEndpoint) // The only way to tell Python.
	}
	if client.BillingProject != "" {
		defaults = append(defaults, "GOOGLE_CLOUD_QUOTA_PROJECT="+client.BillingProject)
	}
	extended := p.Source.loopbackWithoutProxy()
	if p.Target == options.Python && p.Runner == "" {
		if err := installHook(l.dir, submission, p.optionNames(args)); err != nil {
			return nil, nil, err
		}
		path := append([]string{l.dir}, filepath.SplitList(p.Source.getenv("PYTHONPATH"))...)
		extended = append(extended, "PYTHONPATH="+strings.Join(path, string(os.PathListSeparator)))
	}
	if p.launcher.LendsCredentials(&p.Spec) {
		var file string
		if file, revoke, err = lendIdentity(ctx, p.identity(), l.dir, l.readFiles); err != nil {
			return nil, nil, err
		}
		defaults = append(defaults, "GOOGLE_APPLICATION_CREDENTIALS="+file)
	}
	return slices.Concat(os.Environ(), defaults, p.Source.environ(), extended), revoke, nil
}

func (s Source) getenv(name string) string {
	if value, own := s.Env[name]; own {
		return value
	}
	return os.Getenv(name)
}

// loopbackWithoutProxy keeps Python from sending its request for a token, with the secret in it, to a proxy.
// Older releases of Beam use https_proxy for plain HTTP too.
// It sets nothing without a proxy, because Python would then overlook the one in the system's settings.
func (s Source) loopbackWithoutProxy() []string {
	either := func(name string) string { return cmp.Or(s.getenv(name), s.getenv(strings.ToUpper(name))) }
	if either("http_proxy")+either("https_proxy")+either("all_proxy") == "" || either("no_proxy") == "*" {
		return nil
	}
	return []string{"no_proxy=" + strings.TrimPrefix(either("no_proxy")+",127.0.0.1,localhost", ",")}
}

// optionNames are those of the flags in args that are meant for Beam, and not for the program.
func (p *Prepared) optionNames(args []string) []string {
	return mapped(args[:len(args)-len(merged(p.Parameters, p.Secrets))-len(p.Source.Args)], func(flag string) string {
		name, _, _ := strings.Cut(flag[2:], "=")
		return name
	})
}

//go:embed sitecustomize.py
var hook []byte

func installHook(dir string, submission Submission, options []string) error {
	settings, _ := json.Marshal(map[string]any{
		"labels": merged(submission.Labels), "options": options, "stub": forPython(submission.stub),
		"running": append([]string{}, submission.Running...), "snapshot": submission.Snapshot, "template": submission.Template,
	})
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "sitecustomize.py"), hook, 0o600), os.WriteFile(filepath.Join(dir, "settings.json"), settings, 0o600))
}

// forPython spells a loopback endpoint in the only way for which Python speaks plain HTTP, and takes a port.
func forPython(endpoint string) string {
	return strings.Replace(endpoint, "//127.0.0.1", "//localhost", 1)
}

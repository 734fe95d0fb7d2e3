package lifecycle

import (
	"crypto/rand"
	"regexp"
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
)

// The labels by which a later operation recognises a launch.
const (
	labelLaunch  = options.LabelPrefix + "launch"
	labelConfig  = options.LabelPrefix + "config"
	labelFollows = options.LabelPrefix + "follows"
	labelRestore = options.LabelPrefix + "restore"
	// labelSecrets marks a job whose parameters and messages must not be copied into state.
	labelSecrets = options.LabelPrefix + "secrets"
)

func newToken() string { return strings.ToLower(rand.Text()) }

// runFingerprint covers what makes a batch job a different run.
func (p *Pipeline) runFingerprint() string {
	return "v1-" + launch.Hash(options.Encode(p.Identity()), p.SourceVersion, options.Encode(p.Parameters), options.Encode(p.Triggers))[:12]
}

// fingerprint covers all that restarts a streaming job, but for content and never secrets.
func (p *Pipeline) fingerprint() string {
	meaning := map[string]string(p.Meaning())
	return p.runFingerprint() + "-" + launch.Hash(options.Encode(meaning), options.Encode(p.Settings()), p.SecretsVersion)[:12]
}

var labelValue = regexp.MustCompile(`^[a-z0-9_-]{1,63}$`)

// journalLabels are sent with a launch of p, whose content has that digest.
func journalLabels(p *Pipeline, content, follows, snapshot string) map[string]string {
	labels := options.Values{labelLaunch: newToken(), labelConfig: strings.TrimSuffix(p.fingerprint()+"-"+content, "-")}
	labels.Put(labelFollows, follows)
	if labelValue.MatchString(snapshot) {
		labels[labelRestore] = snapshot
	}
	if len(p.Secrets) > 0 {
		labels[labelSecrets] = "true"
	}
	return labels
}

// parseConfigLabel splits a tf-config label. One in another format matches no configuration.
func parseConfigLabel(label string) (fingerprint, content string) {
	if parts := strings.Split(label, "-"); len(parts) == 4 {
		return strings.Join(parts[:3], "-"), parts[3]
	} else if len(parts) == 3 {
		return label, ""
	}
	return "unknown", ""
}

// snapshotMark starts the description of a snapshot that was taken in order to stop its job.
const snapshotMark = "terraform-provider-dataflow: state of a stopping job "

// HasSecrets reports whether a job's labels say that it was launched with write-only parameters.
func HasSecrets(labels map[string]string) bool { return labels[labelSecrets] != "" }

// Managed reports whether a job's labels say that this provider launched it.
func Managed(labels map[string]string) bool { return labels[labelLaunch] != "" }

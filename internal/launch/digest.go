package launch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/textfile"
)

// programMethod starts the digest of a program. Digests are in state, so whatever changes how one is made needs a new method:
// Since then knows not to take the difference for new content. Release 0.1.0 named none, and a template's digest still has none.
const programMethod = "v2_"

// programDigest is as long as there is room for in a label, which takes no dash in it.
func programDigest(hash string) string { return programMethod + hash[:29] }

func methodOf(digest string) string { return digest[:strings.Index(digest, "_")+1] }

// absentError says why there is nothing to read, which is no fault: the source may be built later, or elsewhere.
type absentError string

func (e absentError) Error() string { return string(e) }

// HasContent reports whether the source is a path whose content is tracked. Google moves `latest` every week, and never changes a
// numbered release.
func (s *Spec) HasContent() bool {
	template := s.Source.Template
	return s.Target.IsProgram() || inStorage(s.Source.YAML) || (options.Bucket(template) != "" && !options.IsGoogleTemplate(template))
}

// Content reads what is behind a spec's source.
func (l *Launcher) Content(ctx context.Context, spec *Spec) (content Content, err error) {
	switch source := spec.Source; {
	case spec.Target.IsProgram():
		content, err = l.contents.Get(ctx, spec.ContentKey(), func() (Content, error) { return l.programContent(ctx, spec) })
	case spec.HasContent():
		content, err = l.objectContent(ctx, cmp.Or(source.YAML, source.Template))
	}
	return withGap(content, err)
}

// withGap takes what is absent for no error.
func withGap(content Content, err error) (Content, error) {
	if missing, local := errors.AsType[*fs.PathError](err); local && errors.Is(err, fs.ErrNotExist) {
		return Content{Gap: fmt.Sprintf("%q does not exist", missing.Path)}, nil
	} else if absent, explained := errors.AsType[absentError](err); explained {
		return Content{Gap: string(absent)}, nil
	} else if gcp.IsNotFound(err) {
		return Content{}, nil
	}
	return content, err
}

func (l *Launcher) programContent(ctx context.Context, spec *Spec) (Content, error) {
	switch spec.Target {
	case options.Java:
		return l.read(ctx, javaFiles(spec))
	case options.Python:
		return l.read(ctx, l.pythonFiles(ctx, spec))
	default:
		return l.goContent(ctx, spec.Source)
	}
}

// Since is Content made fit to compare with the version that a job runs.
func (l *Launcher) Since(ctx context.Context, spec *Spec, running pipeline.Version) (Content, error) {
	content, err := l.Content(ctx, spec)
	recorded := running.Text(pipeline.Content)
	switch {
	case content.Digest == "", recorded == "", content.Digest == recorded, !spec.Target.IsProgram():
		return content, err
	case methodOf(recorded) == "":
		if first, _ := l.firstContent(ctx, spec); first.Digest != "" {
			content.Former = first.Digest
			return content, nil
		}
		fallthrough
	case methodOf(recorded) != programMethod:
		content.Former = recorded // A method that cannot be followed shows no change.
	}
	if content.LacksMoreThan(running) {
		return Content{Gap: content.Gap}, nil // Like a file that is absent, the part may only not have been built on this machine.
	}
	return content, nil
}

func (l *Launcher) objectContent(ctx context.Context, url string) (Content, error) {
	digest, err := l.ObjectDigest(ctx, url)
	if digest == "" {
		return Content{}, err
	} else if object, _ := l.stat(ctx, url); IsAlteredCopy(object) {
		return Content{}, nil // As good as absent: its resource writes it again, and no job is to follow the damage.
	} else if copyName.MatchString(url) {
		digest = Hash(path.Base(url))
	}
	return Content{Digest: digest, Files: map[string]string{url: digest[:8]}}, nil
}

// ObjectDigest fingerprints a file in Cloud Storage without downloading it.
func (l *Launcher) ObjectDigest(ctx context.Context, url string) (string, error) {
	object, err := l.stat(ctx, url)
	if err != nil || object.Checksum == "" {
		return "", err
	}
	return Hash(object.Checksum, object.Size), nil
}

// Hash is a digest of values, short enough to share a label with two others.
func Hash(values ...any) string {
	hash := sha256.New()
	for _, value := range values {
		_, _ = fmt.Fprintf(hash, "%q\n", fmt.Sprint(value))
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// versionedDigest reads a local file only once while it stays as it is.
func (l *Launcher) versionedDigest(
	ctx context.Context, kind, path string, digest func(io.ReaderAt, int64) (string, error),
) (string, error) {
	info, err := statWithin(path, maxFileBytes)
	if err != nil {
		return "", err
	}
	return l.digests.Get(ctx, fmt.Sprintln(kind, path, info.Size(), info.ModTime().UnixNano()), func() (string, error) {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer file.Close() //nolint:errcheck // It was only read.
		return digest(file, info.Size())
	})
}

func bytesDigest(file io.ReaderAt, size int64) (string, error) {
	hash := sha256.New()
	if _, err := io.Copy(hash, io.NewSectionReader(file, 0, size)); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)[:16]), nil
}

// textDigest is the same on a checkout with Windows line ends.
func textDigest(path string) (string, error) {
	content, err := readText(path)
	if err == nil {
		content, err = textfile.Decode(content)
	}
	return Hash(plainText(string(content))), err
}

// decodedText is for text that is only searched.
func decodedText(content []byte) string {
	text, _ := textfile.Decode(content)
	return plainText(string(text))
}

// combined is the content of several files. Its digest leaves out their paths, which differ between machines.
func combined(files []string, digest func(path string) (string, error)) (Content, error) {
	if len(files) > maxFiles {
		return Content{}, errTooManyFiles
	}
	// A file may be listed many times, as go.mod is with each package.
	digests, known := make([]any, len(files)), map[string]string{}
	for i, file := range files {
		if known[file] == "" {
			var err error
			if known[file], err = digest(file); err != nil {
				return Content{}, err
			}
		}
		digests[i] = known[file]
	}
	return Content{Digest: Hash(digests...), Files: namedParts(known)}, nil
}

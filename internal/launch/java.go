package launch

import (
	"archive/zip"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

func (p *Prepared) javaCommand(ctx context.Context) ([]string, error) {
	source := p.Source
	jar := source.absolute(source.Jar)
	if inStorage(source.Jar) {
		jar = filepath.Join(p.dir, "pipeline.jar")
		if err := p.launcher.download(ctx, source.Jar, jar); err != nil {
			return nil, problem.New("Cannot download the JAR", "%s: %w", source.Jar, err).At("java", "jar")
		}
	}
	// The two settings keep a JVM that is killed from leaving files behind.
	command := append([]string{cmp.Or(source.Executable, "java"), "-Djava.io.tmpdir=" + p.dir, "-XX:-UsePerfData"}, source.JVMArgs...)
	if source.MainClass == "" {
		return append(command, "-jar", jar), nil
	}
	classPath := append([]string{jar}, mapped(source.ClassPath, source.absolute)...)
	return append(command, "-cp", strings.Join(classPath, string(os.PathListSeparator)), source.MainClass), nil
}

// classPath lists the JAR and what Java would load with it. As for Java, an entry that does not exist is passed over.
func (s Source) classPath() *inventory {
	v := newInventory(s)
	v.parts = []part{{path: s.Path(s.Jar), archive: true}}
	addTree := func(dir string) { v.addTree("", dir, isWorkspaceFile) }
	for _, item := range s.ClassPath {
		dir, wildcard := strings.CutSuffix(s.Path(item), "*")
		if !wildcard {
			v.addOptional("", dir, addTree)
			continue
		}
		v.addOptional("", cmp.Or(dir, "."), func(dir string) {
			for _, e := range v.list(dir) {
				if !e.dir && isJar(e.name) {
					v.add("", filepath.Join(dir, e.name))
				}
			}
		})
	}
	// A thin JAR names its libraries itself. A shaded one may still name those that it holds, so their absence is no gap.
	for _, item := range manifestClassPath(s.Path(s.Jar)) {
		if info, err := os.Stat(item); err == nil && !info.IsDir() {
			v.add("", item)
		}
	}
	return v
}

var workspaceFile = regexp.MustCompile(`^(\.git|\.terraform.*|terraform\.tfstate.*)$|\.tf(vars|plan)?(\.json)?$`)

// isWorkspaceFile matters for a class path that has Terraform's own folder, which every plan and apply writes to.
func isWorkspaceFile(dir string, e entry) bool {
	return workspaceFile.MatchString(e.name) || (!e.dir && isPlan(filepath.Join(dir, e.name)))
}

var (
	classPathHeader = regexp.MustCompile(`(?mi)^Class-Path: (.*)`)
	mainClassHeader = regexp.MustCompile(`(?mi)^Main-Class: *(\S+)`)
)

const manifestName = "META-INF/MANIFEST.MF"

// unfolded joins the lines that a manifest breaks at 72 bytes.
func unfolded(manifest []byte) string {
	return strings.ReplaceAll(plainText(string(manifest)), "\n ", "")
}

func manifestClassPath(jar string) (files []string) {
	if match := classPathHeader.FindStringSubmatch(unfolded(archiveFile(jar, manifestName))); match != nil {
		for item := range strings.FieldsSeq(match[1]) {
			if link, err := url.Parse(item); err == nil && link.Host == "" && link.Path != "" {
				files = append(files, Source{WorkingDir: filepath.Dir(jar)}.Path(link.Path))
			}
		}
	}
	return files
}

func javaFiles(spec *Spec) *inventory {
	v := spec.Source.classPath()
	for _, item := range options.DecodeList(spec.Values[filesToStage]) {
		if name, file, renamed := strings.Cut(item, "="); renamed {
			v.addOptional(name, spec.Source.Path(file), func(dir string) { v.addTree(name, dir, nil) })
		} else {
			v.addOptional("", spec.Source.Path(item), func(dir string) { v.addTree("", dir, nil) })
		}
	}
	return v
}

func isJar(path string) bool { return strings.EqualFold(filepath.Ext(path), ".jar") }

// jarDigest reads only the archive's directory, which has each entry's checksum, and leaves out times and order.
func jarDigest(jar io.ReaderAt, size int64) (digest string, err error) {
	err = withJar(jar, size, func(archive *zip.Reader) {
		// Maven writes the time of the build into pom.properties.
		digest = entriesDigest(slices.DeleteFunc(archive.File, func(entry *zip.File) bool {
			return strings.HasSuffix(entry.Name, "/") || strings.HasSuffix(entry.Name, "/pom.properties")
		}))
	})
	return digest, err
}

// entriesDigest is Hash of the entries' sorted lines, which for a shaded JAR are too many to hold.
func entriesDigest(entries []*zip.File) string {
	line := func(entry *zip.File) string {
		return fmt.Sprintf("%s %08x %d", entry.Name, entry.CRC32, entry.UncompressedSize64)
	}
	slices.SortFunc(entries, func(a, b *zip.File) int {
		if strings.HasPrefix(a.Name, b.Name) || strings.HasPrefix(b.Name, a.Name) {
			return strings.Compare(line(a), line(b))
		}
		return strings.Compare(a.Name, b.Name)
	})
	hash, quoted := sha256.New(), []byte(nil)
	_, _ = io.WriteString(hash, `"`)
	for i, entry := range entries {
		if i > 0 {
			_, _ = io.WriteString(hash, `\n`)
		}
		quoted = strconv.AppendQuote(quoted[:0], line(entry))
		hash.Write(quoted[1 : len(quoted)-1])
	}
	_, _ = io.WriteString(hash, "\"\n")
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

var sdkVersionProperty = regexp.MustCompile(`(?m)^version=(\S+)`)

// sdkProperties is the file in which Beam's core records its version.
const sdkProperties = "org/apache/beam/sdk/sdk.properties"

func (l *Launcher) javaSDK(ctx context.Context, source Source) options.SDK {
	for _, p := range source.classPath().parts {
		var properties []byte
		switch {
		case ctx.Err() != nil, !p.archive:
		case !inStorage(p.path):
			properties = archiveFile(p.path, sdkProperties)
		default:
			if object, err := l.stat(ctx, p.path); err == nil {
				properties = archiveEntry(l.openObject(ctx, object), object.Size, sdkProperties)
			}
		}
		if match := sdkVersionProperty.FindSubmatch(properties); match != nil {
			return options.SDK{Version: string(match[1])}
		}
	}
	return options.SDK{}
}

// archiveFile is archiveEntry for a local archive.
func archiveFile(path, name string) []byte {
	info, err := statWithin(path, maxFileBytes)
	if err != nil {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close() //nolint:errcheck // It was only read.
	return archiveEntry(file, info.Size(), name)
}

// archiveEntry returns the start of a file in an archive, or nil.
func archiveEntry(jar io.ReaderAt, size int64, name string) (content []byte) {
	_ = withJar(jar, size, func(archive *zip.Reader) { content = entryOf(archive, name) }) // What is no archive has no entry.
	return content
}

func entryOf(archive *zip.Reader, name string) []byte {
	for _, file := range archive.File {
		if file.Name != name {
			continue
		}
		if opened, err := file.Open(); err == nil {
			content, _ := io.ReadAll(io.LimitReader(opened, 1<<20))
			return content
		}
	}
	return nil
}

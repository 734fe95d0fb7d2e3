package launch

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/textfile"
)

// inventory lists the files that make up a program. Its first error ends the listing.
type inventory struct {
	source Source
	parts  []part
	// absent are the optional places that do not exist, and unread those that the provider cannot look at.
	absent, unread []string
	err            error
	listings       map[string][]entry
}

type part struct {
	// name is what the program knows the file by, and so is the same in every checkout. It is "" where only the order counts.
	name, path string
	archive    bool
}

// entry is a file or a folder, with any link followed.
type entry struct {
	name        string
	dir, linked bool
}

func newInventory(source Source) *inventory {
	return &inventory{source: source, listings: map[string][]entry{}}
}

func (v *inventory) fail(err error) {
	if v.err == nil {
		v.err = err
	}
}

func (v *inventory) add(name, file string) {
	extension := strings.ToLower(filepath.Ext(file))
	switch {
	case strings.Contains(file, "://") && !inStorage(file):
		v.unread = append(v.unread, file)
	case len(v.parts) >= maxFiles:
		v.fail(errTooManyFiles)
	default:
		v.parts = append(v.parts, part{name, file, extension == ".jar" || extension == ".whl" || extension == ".zip"})
	}
}

// addOptional adds a file, or with addDir a folder, that the program may be able to do without.
func (v *inventory) addOptional(name, file string, addDir func(dir string)) {
	switch info, err := os.Stat(file); {
	case strings.Contains(file, "://"):
		v.add(name, file)
	case errors.Is(err, fs.ErrNotExist):
		v.absent = append(v.absent, file)
	case err == nil && info.IsDir():
		addDir(file)
	default:
		v.add(name, file)
	}
}

// list is in the order of the names. Pipes, sockets and broken links are left out, and what is no folder has nothing.
func (v *inventory) list(dir string) []entry {
	entries, listed := v.listings[dir]
	if listed {
		return entries
	}
	found, _ := os.ReadDir(dir) // What cannot be listed cannot be shipped either.
	for _, item := range found {
		mode, linked := item.Type(), item.Type()&fs.ModeSymlink != 0
		if linked {
			if info, err := os.Stat(filepath.Join(dir, item.Name())); err == nil {
				mode = info.Mode()
			}
		}
		if mode.IsDir() || mode.IsRegular() {
			entries = append(entries, entry{item.Name(), mode.IsDir(), linked})
		}
	}
	v.listings[dir] = entries
	return entries
}

// lookup minds case on any file system, as Python's imports do.
func (v *inventory) lookup(dir, name string) (entry, bool) {
	entries := v.list(dir)
	if i, found := slices.BinarySearchFunc(entries, name, func(e entry, name string) int { return strings.Compare(e.name, name) }); found {
		return entries[i], true
	}
	return entry{}, false
}

func (v *inventory) hasFile(dir, name string) bool {
	e, found := v.lookup(dir, name)
	return found && !e.dir
}

// addTree adds the files under a folder. skip may be nil.
func (v *inventory) addTree(name, dir string, skip func(dir string, e entry) bool) {
	for _, e := range v.list(dir) {
		switch file := filepath.Join(dir, e.name); {
		case v.err != nil:
			return
		case skip != nil && skip(dir, e), e.dir && e.linked && leadsBack(file):
		case e.dir:
			v.addTree(path.Join(name, e.name), file, skip)
		default:
			v.add(path.Join(name, e.name), file)
		}
	}
}

// leadsBack reports whether a link is to a folder on the way to it.
func leadsBack(link string) bool {
	target, _ := os.Stat(link)
	for dir, _ := filepath.Abs(link); dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		if info, err := os.Stat(dir); err == nil && os.SameFile(info, target) {
			return true
		}
	}
	return false
}

// read digests the names and the content of an inventory's files.
func (l *Launcher) read(ctx context.Context, v *inventory) (Content, error) {
	if v.err != nil {
		return Content{}, v.err
	}
	content, hash, digests := Content{Absent: len(v.absent)}, sha256.New(), map[string]string{}
	for _, p := range v.parts {
		digest, err := l.partDigest(ctx, p)
		if err != nil {
			return Content{}, err
		}
		digests[p.path] = digest
		_, _ = io.WriteString(hash, p.name+"\x00"+digest+"\x00")
	}
	content.Digest, content.Files = programDigest(hex.EncodeToString(hash.Sum(nil))), namedParts(digests)
	if len(v.absent) > 0 {
		content.Gap = fmt.Sprintf("%q does not exist", v.absent[0])
	} else if len(v.unread) > 0 {
		scheme, _, _ := strings.Cut(v.unread[0], "://") // The rest may hold a password.
		content.Gap = "the provider does not read files from " + scheme + "://"
	}
	return content, nil
}

func (l *Launcher) partDigest(ctx context.Context, p part) (string, error) {
	digest, kind := fileDigest, "file"
	if p.archive {
		digest, kind = archiveDigest, "archive"
	}
	if !inStorage(p.path) {
		return l.versionedDigest(ctx, kind, p.path, digest)
	}
	object, err := l.stat(ctx, p.path)
	if err != nil {
		return "", err
	}
	if !p.archive && filepath.Ext(p.path) != ".py" && object.Checksum != "" {
		return Hash(object.Checksum, object.Size), nil // Not worth a download at every plan.
	}
	return l.digests.Get(ctx, fmt.Sprint(kind, object), func() (string, error) { return digest(l.openObject(ctx, object), object.Size) })
}

func archiveDigest(file io.ReaderAt, size int64) (string, error) {
	if digest, err := jarDigest(file, size); !errors.Is(err, zip.ErrFormat) {
		return digest, err
	}
	return bytesDigest(file, size)
}

// fileDigest is the same for text on a checkout with Windows line ends. As for Git, text is what has no NUL.
func fileDigest(file io.ReaderAt, size int64) (string, error) {
	if size > maxTextBytes {
		return bytesDigest(file, size)
	}
	content := make([]byte, size)
	if _, err := io.ReadFull(io.NewSectionReader(file, 0, size), content); err != nil {
		return "", err
	}
	if text, err := textfile.Decode(content); err == nil && bytes.IndexByte(text, 0) < 0 {
		content = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:16]), nil
}

package build

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
)

// epoch stands for every time in an image, so that the same files give the same bytes. A wheel cannot hold one before 1980.
var epoch = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// layerFile is a layer on disk. The library's own would compress it once for its digest, and again for each upload.
type layerFile struct {
	path           string
	digest, diffID v1.Hash
	size           int64
	mediaType      types.MediaType
}

func (l *layerFile) Digest() (v1.Hash, error)            { return l.digest, nil }
func (l *layerFile) DiffID() (v1.Hash, error)            { return l.diffID, nil }
func (l *layerFile) Size() (int64, error)                { return l.size, nil }
func (l *layerFile) MediaType() (types.MediaType, error) { return l.mediaType, nil }
func (l *layerFile) Compressed() (io.ReadCloser, error)  { return os.Open(l.path) }

// writeLayer streams files into a layer, in one pass.
func writeLayer(ctx context.Context, packed *launch.Packed, files []launch.File, mediaType types.MediaType) (v1.Layer, error) {
	out, err := os.CreateTemp(packed.Dir(), "layer-")
	if err != nil {
		return nil, err
	}
	digest, diffID := sha256.New(), sha256.New()
	buffered := bufio.NewWriterSize(io.MultiWriter(out, digest), 256<<10)
	zipped, _ := gzip.NewWriterLevel(buffered, gzip.BestSpeed) // The level is valid.
	err = writeArchive(ctx, packed, files, untilDone{ctx.Err, io.MultiWriter(zipped, diffID)})
	err = errors.Join(err, zipped.Close(), buffered.Flush())
	size, _ := out.Seek(0, io.SeekCurrent)
	if err = errors.Join(err, out.Close()); err != nil {
		return nil, err
	}
	return partial.CompressedToLayer(&layerFile{out.Name(), hashOf(digest), hashOf(diffID), size, mediaType})
}

func hashOf(sum hash.Hash) v1.Hash {
	return v1.Hash{Algorithm: "sha256", Hex: hex.EncodeToString(sum.Sum(nil))}
}

// untilDone lets an interrupt end a long copy.
type untilDone struct {
	done func() error
	to   io.Writer
}

func (u untilDone) Write(data []byte) (int, error) {
	if err := u.done(); err != nil {
		return 0, err
	}
	return u.to.Write(data)
}

// writeArchive makes everything readable by all, as gcloud does, since a base may not run as root.
func writeArchive(ctx context.Context, packed *launch.Packed, files []launch.File, to io.Writer) error {
	archive, folders := tar.NewWriter(to), map[string]bool{}
	for _, file := range slices.SortedFunc(slices.Values(files), func(a, b launch.File) int { return strings.Compare(a.Name, b.Name) }) {
		name := path.Join(launch.BundleRoot, file.Name)[1:]
		for i, char := range name {
			if folder := name[:i+1]; char == '/' && !folders[folder] {
				folders[folder] = true
				if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: folder, Mode: 0o755, ModTime: epoch}); err != nil {
					return err
				}
			}
		}
		err := packed.Read(ctx, file, func(content *io.SectionReader) error {
			header := &tar.Header{Typeflag: tar.TypeReg, Name: name, Size: content.Size(), Mode: 0o644, ModTime: epoch}
			if file.Executable {
				header.Mode = 0o755
			}
			if err := archive.WriteHeader(header); err != nil {
				return err
			}
			_, err := io.Copy(archive, content)
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", file.Source, err)
		}
	}
	return archive.Close()
}

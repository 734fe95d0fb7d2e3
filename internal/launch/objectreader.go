package launch

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
)

// objectReader reads Cloud Storage in large blocks, since the zip reader asks for 4 KB at a time.
type objectReader struct {
	read   func(offset, length int64) ([]byte, error)
	size   int64
	offset int64
	block  []byte
}

const blockSize = 8 << 20

func (l *Launcher) openObject(ctx context.Context, object gcp.Object) *objectReader {
	return &objectReader{size: object.Size, read: func(offset, length int64) ([]byte, error) {
		return l.client.ReadRange(ctx, object, offset, length)
	}}
}

func (r *objectReader) ReadAt(into []byte, offset int64) (n int, err error) {
	for n < len(into) {
		at := offset + int64(n)
		if at >= r.size {
			return n, io.EOF
		}
		if at < r.offset || at >= r.offset+int64(len(r.block)) {
			if r.block, err = r.read(at, min(blockSize, r.size-at)); err != nil || len(r.block) == 0 {
				return n, cmp.Or(err, io.ErrUnexpectedEOF)
			}
			r.offset = at
		}
		n += copy(into[n:], r.block[at-r.offset:])
	}
	return n, nil
}

func (l *Launcher) download(ctx context.Context, url, path string) error {
	object, err := l.stat(ctx, url)
	if err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, io.NewSectionReader(l.openObject(ctx, object), 0, object.Size))
	return errors.Join(err, file.Close())
}

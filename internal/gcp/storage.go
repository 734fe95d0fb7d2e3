package gcp

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"cloud.google.com/go/storage"
)

// Object is one version of a file in Cloud Storage.
type Object struct {
	URL        string
	Size       int64
	Generation int64
	// Checksum is the content's CRC32C as the JSON API spells it, since digests in state are made of that; "" if none was given.
	Checksum string
	// Seal is the checksum that the provider noted on the object when it wrote it, or "". A write by someone else drops it.
	Seal string
}

const sealKey = "terraform-provider-dataflow-crc32c"

// Checksum is that of an object with this content.
func Checksum(content []byte) string {
	return spellChecksum(crc32.Checksum(content, crc32.MakeTable(crc32.Castagnoli)))
}

func spellChecksum(crc uint32) string {
	return base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, crc))
}

// SplitURL returns the parts of gs://BUCKET/NAME.
func SplitURL(url string) (bucket, name string) {
	bucket, name, _ = strings.Cut(strings.TrimPrefix(url, "gs://"), "/")
	return bucket, name
}

func (s *services) object(url string) *storage.ObjectHandle {
	bucket, name := SplitURL(url)
	return s.storage.Bucket(bucket).Object(name)
}

// Stat describes the current version of an object.
func (c *Client) Stat(ctx context.Context, url string) (Object, error) {
	if err := checkObjectURL(url); err != nil {
		return Object{}, err
	}
	found, err := retriedAt(ctx, c, c.storage, func(ctx context.Context, s *services) (*storage.ObjectAttrs, error) {
		return s.object(url).Attrs(ctx)
	})
	if err != nil {
		return Object{}, err
	}
	return objectOf(url, found), nil
}

func objectOf(url string, found *storage.ObjectAttrs) Object {
	object := Object{URL: url, Size: found.Size, Generation: found.Generation, Seal: found.Metadata[sealKey]}
	if found.CRC32C != 0 || found.Size == 0 { // The library gives 0 for an absent one too.
		object.Checksum = spellChecksum(found.CRC32C)
	}
	return object
}

// WriteJSON creates or replaces an object in one request, so that nobody sees a part of it.
func (c *Client) WriteJSON(ctx context.Context, url string, content []byte) (Object, error) {
	if err := checkObjectURL(url); err != nil {
		return Object{}, err
	}
	return retriedAt(ctx, c, c.storage, func(ctx context.Context, s *services) (Object, error) {
		writer := s.object(url).NewWriter(ctx)
		writer.ChunkSize, writer.ContentType, writer.Metadata = 0, "application/json", map[string]string{sealKey: Checksum(content)}
		writer.CacheControl = "no-cache" // A public object would be served stale for an hour.
		_, err := writer.Write(content)
		if err = cmp.Or(writer.Close(), err); err != nil {
			return Object{}, err
		}
		return objectOf(url, writer.Attrs()), nil
	})
}

// Delete removes an object, unless it is gone or has been written again since that version.
func (c *Client) Delete(ctx context.Context, object Object) error {
	_, err := retriedAt(ctx, c, c.storage, func(ctx context.Context, s *services) (any, error) {
		return nil, s.object(object.URL).If(storage.Conditions{GenerationMatch: object.Generation}).Delete(ctx)
	})
	if IsNotFound(err) || refused(err, http.StatusPreconditionFailed, "") {
		return nil
	}
	return err
}

// checkObjectURL refuses what the library would, in a way that does not pass for a call that got no answer.
func checkObjectURL(url string) error {
	if bucket, name := SplitURL(url); bucket == "" || name == "" || !utf8.ValidString(name) || name == "." || name == ".." {
		return errors.New("it is not of the form gs://BUCKET/NAME")
	}
	return nil
}

// ReadRange returns up to length bytes of an object from offset on.
func (c *Client) ReadRange(ctx context.Context, object Object, offset, length int64) ([]byte, error) {
	if length == 0 {
		return nil, nil
	}
	return c.download(ctx, object, offset, length, length)
}

// Read returns at most limit bytes of an object, decompressed if it is stored with a gzip encoding.
func (c *Client) Read(ctx context.Context, object Object, limit int64) ([]byte, error) {
	const toTheEnd = -1
	return c.download(ctx, object, 0, toTheEnd, limit)
}

func (c *Client) download(ctx context.Context, object Object, offset, length, limit int64) ([]byte, error) {
	return retriedAt(ctx, c, c.storage, func(ctx context.Context, s *services) ([]byte, error) {
		reader, err := s.object(object.URL).Generation(object.Generation).NewRangeReader(ctx, offset, length)
		if err != nil {
			return nil, err
		}
		defer reader.Close() //nolint:errcheck // It was only read.
		return io.ReadAll(io.LimitReader(reader, limit))
	})
}

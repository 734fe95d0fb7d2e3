package registry

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// Image is what a registry shows of one without its layers.
type Image struct {
	// Digest is the index's, for an image of several platforms.
	Digest string
	// Platforms are such as linux/amd64. It is empty if they are not known.
	Platforms []string
	// Config is that of the first Linux platform, and nil if it could not be read.
	Config *v1.Config
}

// Variable returns the value of one in the image's environment, or "".
func (i Image) Variable(variable string) (value string) {
	if i.Config != nil {
		for _, entry := range i.Config.Env {
			if text, found := strings.CutPrefix(entry, variable+"="); found {
				value = text
			}
		}
	}
	return value
}

// Digest is what a reference stands for now. Registries do not count its request as a pull.
func (c *Client) Digest(ctx context.Context, image string) (string, error) {
	return c.digests.Get(ctx, image, func() (string, error) {
		return look(ctx, c, image, func(ctx context.Context, puller *remote.Puller, ref name.Reference) (string, error) {
			head, err := puller.Head(ctx, ref)
			if err == nil {
				return head.Digest.String(), nil
			} else if refusal, refused := errors.AsType[*transport.Error](err); !refused || refusal.StatusCode != http.StatusNotFound {
				return "", err
			}
			found, err := puller.Get(ctx, ref) // Only this answer says why.
			if err != nil {
				return "", err
			}
			return found.Digest.String(), nil
		})
	})
}

// Describe reads an image's manifest and configuration.
func (c *Client) Describe(ctx context.Context, image string) (Image, error) {
	return c.images.Get(ctx, image, func() (Image, error) {
		return look(ctx, c, image, func(ctx context.Context, puller *remote.Puller, ref name.Reference) (Image, error) {
			found, err := puller.Get(ctx, ref)
			if err != nil {
				return Image{}, err
			}
			return c.configs.Get(ctx, found.Digest.String(), func() (Image, error) { return describe(found), nil })
		})
	})
}

// describe leaves out what cannot be read: the digest alone is worth having.
func describe(found *remote.Descriptor) Image {
	described := Image{Digest: found.Digest.String()}
	open := found.Image
	if found.MediaType.IsIndex() {
		index, _ := found.ImageIndex() // It is one.
		manifest, err := index.IndexManifest()
		if err != nil {
			return described
		}
		open = func() (v1.Image, error) { return nil, ErrMissing }
		for _, entry := range slices.Backward(manifest.Manifests) {
			switch platform := entry.Platform; {
			case platform == nil:
				return Image{Digest: described.Digest} // It may be for any.
			case platform.OS == "linux":
				open = func() (v1.Image, error) { return index.Image(entry.Digest) }
				fallthrough
			case platform.OS != "unknown": // That is an attestation.
				described.Platforms = slices.Insert(described.Platforms, 0, platform.OS+"/"+platform.Architecture)
			}
		}
	}
	image, err := open()
	if err != nil {
		return described
	}
	if file, err := image.ConfigFile(); err == nil {
		if described.Config = &file.Config; described.Platforms == nil && file.OS != "" && file.Architecture != "" {
			described.Platforms = []string{file.OS + "/" + file.Architecture}
		}
	}
	return described
}

package emulator

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"regexp"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
)

var launcherBase = regexp.MustCompile(
	`^(/v2/dataflow-templates-base/(java|python|go)\d*-template-launcher-base(?:-distroless)?)/manifests/latest$`)

// withLauncherBases serves stand-ins for Google's flex launcher images, under their paths. They hold no files.
func withLauncherBases(images http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx := r.Context()
		send := func(method, url string, body []byte, mediaType string) int {
			request, answer := httptest.NewRequestWithContext(ctx, method, url, bytes.NewReader(body)), httptest.NewRecorder()
			request.Header.Set("Content-Type", mediaType)
			images.ServeHTTP(answer, request)
			return answer.Code
		}
		if match := launcherBase.FindStringSubmatch(r.URL.Path); match != nil && send(http.MethodHead, match[0], nil, "") == http.StatusNotFound {
			// An image in memory has nothing that can fail.
			image, _ := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
				OS: "linux", Architecture: "amd64", RootFS: v1.RootFS{Type: "layers"},
				Config: v1.Config{Entrypoint: []string{"/opt/google/dataflow/" + match[2] + "_template_launcher"}},
			})
			config, _ := image.RawConfigFile()
			digest, _ := image.ConfigName()
			manifest, _ := image.RawManifest()
			mediaType, _ := image.MediaType()
			send(http.MethodPost, match[1]+"/blobs/uploads/?digest="+digest.String(), config, "")
			send(http.MethodPut, match[0], manifest, string(mediaType))
		}
		images.ServeHTTP(w, r)
	})
}

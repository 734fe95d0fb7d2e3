package launch

import (
	"cmp"
	"debug/elf"
	"path/filepath"
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

var elfArchitectures = map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}

func layGo(b *Bundle, binary string) (*Layout, error) {
	name, attribute, wanted := filepath.Base(binary), []string{"go", "binary"}, "linux/"+b.Architecture
	if b.Source.Package != "" {
		name, attribute = "pipeline", []string{"go", "package"}
	}
	if _, err := statWithin(binary, maxFileBytes); err != nil {
		return nil, problem.From(err, "Cannot read the binary").At(attribute...)
	}
	platform, libraries := platformOf(binary), []string(nil)
	if file, err := elf.Open(binary); err == nil {
		defer file.Close() //nolint:errcheck // It was only read.
		platform = cmp.Or(platform, "linux/"+cmp.Or(elfArchitectures[file.Machine], file.Machine.String()))
		libraries, _ = file.ImportedLibraries()
	}
	advice := "Build it with `CGO_ENABLED=0 GOOS=linux GOARCH=" + b.Architecture + " go build`."
	switch {
	case platform == "" && b.Source.Package != "":
		return nil, problem.New("Not a main package", "%q builds no program. Name the package that has `func main`.",
			b.Source.Package).At(attribute...)
	case platform == "":
		return nil, problem.New("Not a Linux binary", "%s is no program for %s. %s", binary, wanted, advice).At(attribute...)
	case platform != wanted:
		return nil, problem.New("Binary is for another platform", "%s is built for %s, and the image is for %s. %s",
			binary, platform, wanted, advice).At(attribute...)
	}
	layout := &Layout{
		Files: []File{{Name: name, Source: binary, Executable: true}}, Env: map[string]string{"FLEX_TEMPLATE_GO_BINARY": BundleRoot + "/" + name},
	}
	if len(libraries) > 0 {
		layout.Warnings = problem.List{problem.Warn("Binary needs a C library", "It was built with cgo and loads %s, which the launcher's "+
			"and the workers' images may not have. %s", strings.Join(libraries, ", "), advice).At(attribute...)}
	}
	return layout, nil
}

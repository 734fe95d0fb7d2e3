version: 2
project_name: terraform-provider-dataflow

builds:
  - &build
    id: provider
    binary: "{{ .ProjectName }}_v{{ .Version }}"
    env: [CGO_ENABLED=0]
    flags: [-trimpath, -buildvcs=false]
    tags: [disable_grpc_modules]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    ignore:
      - { goos: windows, goarch: arm64 }
  - <<: *build
    id: emulator
    main: ./cmd/dataflow-emulator
    binary: dataflow-emulator

archives:
  - id: provider
    ids: [provider]
    formats: [zip]
    name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: [LICENSE]
  - id: emulator
    ids: [emulator]
    formats: [zip]
    name_template: "dataflow-emulator_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files:
      - LICENSE
      - examples/quickstart/main.tf
      - examples/quickstart/storage
      - examples/pipelines/go

# The registry takes every file in this list to be the provider's, so the emulator is left out of it.
checksum:
  ids: [provider]
  name_template: "{{ .ProjectName }}_{{ .Version }}_SHA256SUMS"
  extra_files: &manifest
    - glob: terraform-registry-manifest.json
      name_template: "{{ .ProjectName }}_{{ .Version }}_manifest.json"

signs:
  - artifacts: checksum
    args: [--batch, --local-user, "{{ .Env.GPG_FINGERPRINT }}", --output, "${signature}", --detach-sign, "${artifact}"]

snapshot:
  version_template: 0.1.0

release:
  extra_files: *manifest

changelog:
  disable: true

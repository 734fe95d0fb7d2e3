SHELL = bash
.SHELLFLAGS = -o pipefail -c

export CGO_ENABLED = 0
export GOFLAGS := $(sort $(GOFLAGS) -trimpath -buildvcs=false -tags=disable_grpc_modules)

VERSION ?= 0.1.0
PLUGIN_DIR ?= $(HOME)/.terraform.d/plugins
LDFLAGS = -s -w -X main.version=$(VERSION)
MODULES = . executor examples/pipelines/go
JAVA = examples/pipelines/java
SCRIPTED = $(CURDIR)/test/sdks/testdata/scripted.go
INSTALLED = $(PLUGIN_DIR)/registry.terraform.io/terraformproviderdataflow/dataflow/$(VERSION)/$(shell go env GOOS)_$(shell go env GOARCH)

.PHONY: build install demo test test-faults test-faults-long test-interop test-compat cross-compile test-release testacc-live bench lint docs docs-check FORCE

build: bin/terraform-provider-dataflow bin/dataflow-emulator

install: bin/terraform-provider-dataflow
	mkdir -p '$(INSTALLED)'
	install $< '$(INSTALLED)/terraform-provider-dataflow_v$(VERSION)$(shell go env GOEXE)'

# Building the word count first keeps the compiler's minutes out of the apply.
demo: build bin/dataflow-executor bin/wordcount
	bin/dataflow-emulator -seed examples/quickstart/storage -seed examples/storage -executor bin/dataflow-executor -- scripts/demo

# Packages are tested side by side, so what they share is made first. The acceptance tests mostly wait.
test: build
	scripts/tool terraform
	go test -short -count 1 -timeout 30m -parallel 8 ./...

SEQUENCES ?= 1000
STRIDE ?= 3
test-faults:
	go test -count 1 -timeout 2h ./internal/provider -run 'TestFaultSweep|TestRandomSequences' -rapid.checks $(SEQUENCES) -sweep.stride $(STRIDE)

# Other sequences each time. A failure prints the RAPID_SEED that repeats them.
test-faults-long:
	RAPID_SEED=$${RAPID_SEED:-$$(date +%s)} $(MAKE) test-faults SEQUENCES=10000 STRIDE=1

test-interop:
	go test -C executor ./...
	go test -count 1 -timeout 60m -p 1 -parallel 3 -tags disable_grpc_modules,interop ./test/... -skip '^TestAcc[A-Z]'

CLIS ?= terraform-1.11 terraform-1.15 tofu-1.11
test-compat: build
	for cli in $(CLIS); do \
		path=$$(scripts/tool $$cli) && echo "== $$cli" && \
		TF_ACC_TERRAFORM_PATH=$$path go test -short -count 1 -timeout 30m -parallel 8 ./internal/provider ./test/examples -run TestAcc || exit; \
	done

cross-compile:
	for platform in linux/arm64 darwin/amd64 darwin/arm64 windows/amd64; do \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} go build . ./cmd/dataflow-emulator || exit; \
	done

test-release:
	go test -count 1 -timeout 60m -tags disable_grpc_modules,release ./test/release

testacc-live:
	go test -count 1 -timeout 3h -parallel 16 -v -tags disable_grpc_modules,live ./test/live $(LIVE)

bench: build
	go test -count 1 -timeout 2h -parallel 16 -v -tags disable_grpc_modules,bench ./test/bench $(BENCH) | grep -Ev '^ *(=== |--- PASS)'

lint:
	lint=$$(scripts/tool golangci-lint) && for module in $(MODULES); do \
		(cd $$module && go vet -tags disable_grpc_modules,interop,live,bench,release ./... && $$lint run --config $(CURDIR)/.golangci.yml ./...) || exit; \
	done
	lint=$$(scripts/tool golangci-lint) && cd examples/pipelines/go && go vet $(SCRIPTED) && $$lint run --config $(CURDIR)/.golangci.yml $(SCRIPTED)
	$$(scripts/tool ruff) check .
	$$(scripts/tool ruff) format --check .
	$$(scripts/tool mypy) examples/pipelines/python internal/launch/sitecustomize.py
	$$(scripts/tool terraform) fmt -check -diff -recursive examples
	$$(scripts/tool actionlint) .github/workflows/*.yml examples/drift-check/*.yml

docs:
	scripts/docs docs

docs-check:
	out=$$(mktemp -d) && scripts/docs $$out && diff -ru docs $$out && rm -r $$out

# Go knows best what is out of date.
bin/terraform-provider-dataflow: FORCE
	go build -ldflags '$(LDFLAGS)' -o $@ .

bin/dataflow-emulator: FORCE
	go build -ldflags '$(LDFLAGS)' -o $@ ./cmd/dataflow-emulator

bin/dataflow-executor: FORCE
	go build -C executor -ldflags '$(LDFLAGS)' -o $(CURDIR)/$@ .

bin/wordcount bin/heartbeat: FORCE
	go build -C examples/pipelines/go -ldflags '-s -w' -o $(CURDIR)/$@ ./$(@F)

# It borrows the examples' dependencies.
bin/scripted: FORCE
	go build -C examples/pipelines/go -ldflags '-s -w' -o $(CURDIR)/$@ $(SCRIPTED)

$(JAVA)/target/pipelines.jar: $(JAVA)/pom.xml $(wildcard $(JAVA)/src/main/java/example/*.java)
	mvn --quiet --batch-mode --file $(JAVA) package

export CGO_ENABLED = 0
export GOFLAGS += -trimpath -buildvcs=false -tags=disable_grpc_modules

VERSION ?= 0.1.0
LDFLAGS = -s -w -X main.version=$(VERSION)
MODULES = . executor examples/pipelines/go
JAVA = examples/pipelines/java

.PHONY: build FORCE

build: bin/terraform-provider-dataflow bin/dataflow-emulator

# Go knows best what is out of date.
bin/terraform-provider-dataflow: FORCE
	go build -ldflags '$(LDFLAGS)' -o $@ .

bin/dataflow-emulator: FORCE
	go build -ldflags '$(LDFLAGS)' -o $@ ./cmd/dataflow-emulator

bin/dataflow-executor: FORCE
	go build -C executor -ldflags '$(LDFLAGS)' -o $(CURDIR)/$@ .

bin/wordcount bin/heartbeat: FORCE
	go build -C examples/pipelines/go -ldflags '-s -w' -o $(CURDIR)/$@ ./$(@F)

$(JAVA)/target/pipelines.jar: $(JAVA)/pom.xml $(wildcard $(JAVA)/src/main/java/example/*.java)
	mvn --quiet --batch-mode --file $(JAVA) package

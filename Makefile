GO ?= go
PLATFORMS := linux-amd64 linux-arm64 darwin-amd64 darwin-arm64

# The identity is a hash of the agent's source. It tells a running Guardian of
# ours from a newer one, whichever program and platform each was built as.
AGENT_SOURCE = $(shell find agent probe registry -type f ! -name '*_test.go' ! -path '*/testdata/*' | LC_ALL=C sort)
IDENTITY = $(shell cat go.mod $(AGENT_SOURCE) | git hash-object --stdin | cut -c1-16)
BUILD = CGO_ENABLED=0 $(GO) build -trimpath -buildvcs=false -ldflags '-s -w -X main.identity=$(IDENTITY)'

.PHONY: build demo agents test lint interop bench clean $(PLATFORMS)

# An agent left from an earlier `make agents` would be uploaded in place of this build.
build:
	$(BUILD) -o bin/ ./cmd/alicectl ./cmd/alice-agent
	@stale='$(patsubst bin/alice-agent-%,%,$(wildcard $(PLATFORMS:%=bin/alice-agent-%)))'; \
	test -z "$$stale" || $(MAKE) --no-print-directory $$stale

demo: build
	$(GO) build -buildvcs=false -o bin/demo ./hack/demo
	@bin/demo

agents: $(PLATFORMS)

$(PLATFORMS):
	GOOS=$(word 1,$(subst -, ,$@)) GOARCH=$(word 2,$(subst -, ,$@)) $(BUILD) -o bin/alice-agent-$@ ./cmd/alice-agent

# Go's cache cannot see that a test builds and runs the programs, so it is not
# used. Tests mostly wait, so more run at once than there may be cores.
test:
	$(GO) test -count=1 -parallel 6 -timeout 20m $(TESTFLAGS) ./...

lint:
	golangci-lint run --timeout 20m
	$(GO) vet ./...

interop:
	@test -n "$$OPENALICE_REFERENCE" || { echo 'make interop: set OPENALICE_REFERENCE to a built OpenAlice checkout' >&2; exit 2; }
	$(GO) test -count=1 -v -timeout 20m ./testenv/interop

bench: build
	$(GO) test -run '^$$' -bench . -timeout 30m ./hack/bench

clean:
	rm -rf bin

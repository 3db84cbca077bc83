GO ?= go
PLATFORMS := linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
PREFIX ?= $(HOME)/.local

# The identity is a hash of the agent's source. It tells a running Guardian of
# ours from a newer one, whichever program and platform each was built as.
AGENT_SOURCE = $(shell find agent probe registry -type f ! -name '*_test.go' ! -name '.*' ! -name '*~' ! -path '*/testdata/*' | LC_ALL=C sort)
IDENTITY = $(shell cat go.mod $(AGENT_SOURCE) | git hash-object --stdin | cut -c1-16)
# The agent is uploaded to every machine, so it is kept small. Only the packages that handle each byte
# of a transfer or a large file are inlined, and HTTP/2, which none of our peers needs, is left out.
# The name of a generic function's instance would spell out whole structs, so long ones are hashed.
INLINED := runtime/... internal/... sync/... math/bits unicode/... bytes strings strconv bufio encoding/binary regexp hash/... \
	crypto/internal/fips140/aes/... crypto/internal/fips140/sha256 crypto/internal/fips140/edwards25519/... \
	golang.org/x/crypto/... github.com/klauspost/... github.com/gdamore/... github.com/rivo/... \
	io os syscall path golang.org/x/sys/... github.com/hashicorp/yamux alicectl/agent/snapshot
SMALL := -tags nethttpomithttp2 -gcflags=all=-l '-gcflags=alicectl/...=-l -d=maxshapelen=64' $(INLINED:%=-gcflags=%=)
BUILD = CGO_ENABLED=0 $(GO) build -trimpath -buildvcs=false $(SMALL) -ldflags '-s -w -funcalign=8 -X main.identity=$(IDENTITY)'
# For the platform that ends the target's name, and for its oldest processors.
CROSS_BUILD = GOOS=$(word 1,$(subst -, ,$(@F))) GOARCH=$(word 2,$(subst -, ,$(@F))) GOAMD64=v1 GOARM64=v8.0 $(BUILD)
CLIS := $(PLATFORMS:%=alicectl/%)
RELEASE = CGO_ENABLED=0 $(GO) run -trimpath ./hack/release

.PHONY: build demo agents install uninstall dist docs test test-all cover test-vm lint interop bench soak soak-trading fuzz clean $(PLATFORMS) $(CLIS)
# Go uses every core by itself, and two targets may write one agent.
.NOTPARALLEL:

# An agent left from an earlier `make agents` would be uploaded in place of this build.
build:
	$(BUILD) -o bin/ ./cmd/alicectl ./cmd/alice-agent
	@stale='$(patsubst bin/alice-agent-%,%,$(wildcard $(PLATFORMS:%=bin/alice-agent-%)))'; \
	test -z "$$stale" || $(MAKE) --no-print-directory $$stale

demo: build
	$(BUILD) -o bin/ ./hack/demo ./testenv/fakealice
	@bin/demo

agents: $(PLATFORMS)

$(PLATFORMS):
	$(CROSS_BUILD) -o bin/alice-agent-$@ ./cmd/alice-agent

# The paths go by the environment, so that no character in them needs quoting.
install uninstall: export PREFIX := $(PREFIX)
install: build agents
	$(RELEASE) install -prefix "$$PREFIX" -destdir "$$DESTDIR"

uninstall:
	$(RELEASE) uninstall -prefix "$$PREFIX" -destdir "$$DESTDIR"

dist: build agents $(CLIS)
	$(RELEASE) dist $(PLATFORMS)

$(CLIS):
	$(CROSS_BUILD) -o bin/alicectl-$(@F) ./cmd/alicectl

# Writes docs/reference.md from the command tree.
docs:
	ALICECTL_TEST_REWRITE=1 $(GO) test -count=1 -run TestTheReferenceIsCurrent ./origin/cli

# Go's cache cannot see that a test builds and runs the programs, so it is not
# used. Tests mostly wait, so more run at once than there may be cores.
# A Mac's own TMPDIR is behind a link, and too long for a socket.
# Vetting is left to lint.
TEST = $(if $(filter Darwin,$(shell uname)),TMPDIR=/private/tmp) $(GO) test -count=1 -vet=off -parallel 6 -timeout 25m $(TESTFLAGS)

# The longest packages begin first, so that the short ones fill their waits.
test:
	$(TEST) -short -p 4 ./testenv/e2e ./origin/workbench ./origin/relay ./transport ./...

# Under the race detector, the slow tests of four packages at once would starve each other.
test-all:
	$(TEST) ./...

# Counts what the tests run in their own process and in the programs that they start. PACKAGES and TESTFLAGS narrow it.
# The counters go under /tmp, since some tests run the programs as a second account.
PACKAGES ?= ./...
PRODUCT = alicectl/agent/...,alicectl/cmd/...,alicectl/origin/...,alicectl/probe/...,alicectl/registry/...,alicectl/transport/...
cover:
	@mkdir -p bin && data=$$(mktemp -d /tmp/alicectl-cover.XXXXXX) && chmod 1777 "$$data" || exit; \
	trap 'rm -rf "$$data"' EXIT; \
	ALICECTL_TEST_COVERDIR=$$data $(GO) test -count=1 -parallel 6 -timeout 40m -covermode=atomic -coverpkg=$(PRODUCT) \
		$(TESTFLAGS) $(PACKAGES) -args -test.gocoverdir="$$data" >"$$data/output"; tested=$$?; \
	sed 's/coverage: .*//' "$$data/output"; \
	$(GO) tool covdata percent -i="$$data" -pkg=$(PRODUCT) && \
	$(GO) tool covdata textfmt -i="$$data" -pkg=$(PRODUCT) -o bin/cover.out && \
	$(GO) tool cover -func=bin/cover.out | awk 'END { print "total: " $$NF ", line by line in: go tool cover -html=bin/cover.out" }' && \
	exit $$tested

# Needs Debian on amd64 with qemu-system-x86 and mmdebstrap, and root to build the guest the first time.
test-vm:
	release=$${OPENALICE_RELEASE:-$$(hack/interop/fetch)} && \
	OPENALICE_RELEASE=$$release ALICECTL_TEST_VM=1 CGO_ENABLED=0 $(GO) test -count=1 -v -timeout 180m $(TESTFLAGS) ./testenv/vm

lint:
	golangci-lint run --timeout 20m
	$(GO) vet ./...

# Against the published OpenAlice, and then against a built checkout if OPENALICE_REFERENCE names one.
interop:
	release=$${OPENALICE_RELEASE:-$$(hack/interop/fetch)} && \
	OPENALICE_RELEASE=$$release $(GO) test -count=1 -v -timeout 60m $(TESTFLAGS) ./testenv/interop

# BENCH narrows it, as in BENCH=Relay or BENCH=/1x.
bench: build agents
	release=$${OPENALICE_RELEASE:-$$(hack/interop/fetch)} && \
	OPENALICE_RELEASE=$$release $(GO) test -run '^$$' -bench 'Targets/$(BENCH)' -benchtime 1x -timeout 3h ./hack/bench

soak:
	$(GO) run ./hack/soak $(SOAKFLAGS)

# With the published OpenAlice, on simulator accounts.
soak-trading:
	release=$${OPENALICE_RELEASE:-$$(hack/interop/fetch)} && \
	OPENALICE_RELEASE=$$release $(GO) run -buildvcs=false ./hack/tradesoak $(SOAKFLAGS)

fuzz:
	hack/fuzz/run $(FUZZTIME)

clean:
	rm -rf bin dist

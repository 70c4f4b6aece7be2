# `make run` and `make test` set up whatever they need. `make help` lists the rest.
VERSION ?= $(shell git describe --tags --dirty 2>/dev/null | sed 's/^v//' | grep . || echo 0.1.0-dev.$$(git rev-list --count HEAD 2>/dev/null || echo 0))
LDFLAGS = -s -w -X toolfunnel/internal/version.stamped=$(VERSION)
CACHE := $(abspath build/cache)
# The bindings tag reaches the app's code without cgo. With no tag, that code is unused.
LINT_TAGS := bindings,stress,conformance
export PATH := $(CACHE)/bin:$(CACHE)/node/bin:$(PATH)

.DEFAULT_GOAL := build
.PHONY: build build-gateway run tour check test lint lint-go test-go test-linked-tmp help clean

build: build-gateway build-desktop ## Build the executables into build/bin

build-gateway:
	CGO_ENABLED=0 go build -trimpath -ldflags "$(LDFLAGS)" -o build/bin/ .

run: ## Build and open the app; with no display, the tour
	@if $(HAS_DISPLAY); then $(MAKE) build && build/bin/toolfunnel-desktop; else $(MAKE) tour; fi

tour: build-gateway ## Show a search, a call and a denial on a scratch home
	@sh build/tour.sh "$(abspath build/bin/toolfunnel)"

# The tests in internal/test, and the random walk, build the whole program and use it from outside.
check: $(CACHE)/bin/golangci-lint ## Run the linter for this system and the tests beside the logic
	golangci-lint run --build-tags $(LINT_TAGS) ./...
	RAPID_SEED=1 go test -skip '^TestRandomWalk' $$(go list ./... | grep -v /internal/test/)

test: test-packages lint test-go test-linked-tmp ## Run every linter and test

lint: lint-go

lint-go: $(CACHE)/bin/golangci-lint
	for system in linux windows darwin; do \
		GOOS=$$system golangci-lint run --build-tags $(LINT_TAGS) ./... && GOOS=$$system go vet ./... || exit 1; done
	golangci-lint run --build-tags race --disable unused ./app/desktop ./internal/test/harness

test-go: test-packages $(CACHE)/npm/installed
	RAPID_SEED=1 TOOLFUNNEL_TEST_NPM=$(CACHE)/npm/node_modules go test -race -timeout 12m ./...

# On macOS the temporary folder is behind a symbolic link. These tests compare paths that lie in it.
LINKED_TMP_TESTS := TestAnEntryIsRepaired|TestClientFilesKeepLinks|TestTheNodeVersionsEntry|TestStayInProject
test-linked-tmp:
	dir=$$(mktemp -d) && trap 'rm -rf "$$dir"' EXIT && mkdir "$$dir/real" && ln -s real "$$dir/link" && \
		TMPDIR="$$dir/link" go test -race -count=1 -run '^($(LINKED_TMP_TESTS))' ./internal/test/e2e

help: ## List these targets
	@grep -h '^[a-z-]*:.*## ' $(MAKEFILE_LIST) | sed 's/:.*## /\t/' | sort | expand -t 16

clean: ## Remove what was built
	rm -rf build/bin build/dist

include build/*.mk

# The desktop app. Its tests need Linux. A dev build serves every binding on a loopback port, so never ship one.
SYSTEM := $(shell go env GOOS)
DESKTOP_TAGS := desktop,production,webkit2_41
DESKTOP_LDFLAGS = $(LDFLAGS) $(if $(filter windows,$(SYSTEM)),-H windowsgui)
DESKTOP_ENV := $(if $(filter darwin,$(SYSTEM)),CGO_LDFLAGS="-framework UniformTypeIdentifiers")
HAS_DISPLAY := $(if $(filter linux,$(SYSTEM)),[ -n "$$DISPLAY$$WAYLAND_DISPLAY" ],[ -z "$$SSH_CONNECTION" ])
PAGE_SOURCES := $(shell find frontend/src -type f) frontend/index.html frontend/vite.config.ts

.PHONY: build-desktop desktop-frontend desktop-packages test-packages test-programs lint-desktop test-desktop test-window screenshots icons

build-desktop: desktop-packages desktop-frontend
	$(DESKTOP_ENV) go build -trimpath -tags $(DESKTOP_TAGS) -ldflags "$(DESKTOP_LDFLAGS)" -o build/bin/toolfunnel-desktop$(shell go env GOEXE) .

desktop-packages:
	@sh build/packages.sh build

desktop-frontend: frontend/dist/index.html

frontend/node_modules/.package-lock.json: frontend/package-lock.json | $(CACHE)/node/ready
	cd frontend && npm ci --loglevel error
	@touch $@

frontend/wailsjs/go/models.ts: $(wildcard app/desktop/*.go) go.mod
	GOOS= GOARCH= CGO_ENABLED=0 tsoutputtype=interfaces go run -trimpath -tags bindings . >/dev/null

frontend/dist/index.html: frontend/node_modules/.package-lock.json frontend/wailsjs/go/models.ts $(PAGE_SOURCES) | $(CACHE)/node/ready
	cd frontend && npm run --silent build

test-packages:
	@sh build/packages.sh test

# Wails' dev build serves the page and its bindings to a browser. It must never be shipped.
test-programs: test-packages desktop-frontend $(CACHE)/npm/installed
	CGO_ENABLED=0 go build -trimpath -o build/bin/test/ . ./internal/test/harness/fixture
	go build -trimpath -tags dev,webkit2_41 -o build/bin/test/toolfunnel-desktop .

lint: lint-desktop

lint-desktop: desktop-packages desktop-frontend $(CACHE)/bin/golangci-lint
	cd frontend && npm run --silent check && npm run --silent lint
	$(DESKTOP_ENV) golangci-lint run --build-tags $(DESKTOP_TAGS),window . ./internal/test/e2e ./app/cli ./app/desktop ./app/tray ./frontend
	$(DESKTOP_ENV) golangci-lint run --build-tags dev,webkit2_41 ./app/desktop
	GOOS=windows CGO_ENABLED=0 golangci-lint run --build-tags $(DESKTOP_TAGS) ./app/cli ./app/desktop ./app/tray
	@# golangci-lint includes go vet. macOS's window and tray need cgo and its SDK, so its tray is checked on Linux.
	GOOS=linux CGO_ENABLED=0 golangci-lint run --build-tags desktop,fynetray ./app/tray

# These need a private display and session bus, which only Linux has.
ifeq ($(SYSTEM),linux)
test: test-window test-desktop
endif

test-window: test-programs ## Drive every tab in a browser, against the real bindings
	cd frontend && node --test --test-concurrency=2 --test-reporter=spec 'tests/*.test.ts'

test-desktop: test-packages build ## Use the tray and the window of the built app, on a private display
	go test -count=1 -tags window -run '^TestDesktop' ./internal/test/e2e

# The rows named app-* need the app.
bench: $(if $(ROWS),$(if $(findstring app,$(ROWS)),build test-programs),build test-programs)

screenshots: test-programs ## Draw every tab into build/bin/screenshots
	cd frontend && node tests/screenshots.ts ../build/bin/screenshots

icons: ## Draw the icons anew, from build/appicon.svg
	sh build/appicon.sh

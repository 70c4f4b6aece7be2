# The desktop app; see docs/desktop.md.
SYSTEM := $(shell go env GOOS)
DESKTOP_TAGS := desktop,production,webkit2_41
DESKTOP_LDFLAGS = $(LDFLAGS) $(if $(filter windows,$(SYSTEM)),-H windowsgui)
DESKTOP_ENV := $(if $(filter darwin,$(SYSTEM)),CGO_LDFLAGS="-framework UniformTypeIdentifiers")
HAS_DISPLAY := $(if $(filter linux,$(SYSTEM)),[ -n "$$DISPLAY$$WAYLAND_DISPLAY" ],[ -z "$$SSH_CONNECTION" ])
PAGE_SOURCES := $(shell find frontend/src -type f) frontend/index.html frontend/vite.config.ts

.PHONY: build-desktop desktop-frontend desktop-packages icons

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

icons: ## Draw the icons anew, from build/appicon.svg
	sh build/appicon.sh

# Release files, in build/dist. Their version is the latest git tag's, and the Linux packages are for this processor.
DIST := build/dist
STAGE := build/bin/stage
ARCHIVES := linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64 windows-arm64
NOTICES := $(STAGE)/THIRD-PARTY-NOTICES.txt
RELEASE = toolfunnel-$(VERSION)
# Windows and macOS take only numbers.
NUMERIC_VERSION = $(firstword $(subst -, ,$(subst +, ,$(VERSION))))
HOST_ARCH = $(shell go env GOHOSTARCH)
WAILS_SOURCE = $(shell go list -m -f '{{.Dir}}' github.com/wailsapp/wails/v2)

.PHONY: dist dist-archives dist-linux dist-windows dist-darwin dist-checksums dist-packages test-dist lint-dist lint-objc always

dist: ## Write the archives and this system's installers to build/dist
	rm -rf $(DIST) $(STAGE)
	$(MAKE) VERSION=$(VERSION) $(if $(filter darwin,$(shell go env GOHOSTOS)),dist-darwin,dist-linux dist-windows) dist-archives
	$(MAKE) dist-checksums

dist-checksums:
	cd $(DIST) && shasum -a 256 toolfunnel-* > SHA256SUMS

dist-packages:
	@sh build/packages.sh dist

$(NOTICES): desktop-frontend always
	mkdir -p $(STAGE) $(DIST) && sh build/notices.sh > $@

# The small executable for SYSTEM-PROCESSOR. Go knows best whether it is up to date.
$(STAGE)/%/built: always $(CACHE)/bin/go-winres
	CGO_ENABLED=0 GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) go build -trimpath -ldflags "$(LDFLAGS)" -o $(@D)/ .
	$(if $(filter windows-%,$*),$(call finish-exe,$(@D)/toolfunnel.exe))

finish-exe = go-winres patch --in build/windows/resources.json --no-backup --delete --authenticode remove \
	--product-version $(VERSION) --file-version $(NUMERIC_VERSION).0 $(1) && sh build/windows/sign.sh $(1)

dist-archives: dist-packages $(NOTICES) $(ARCHIVES:%=$(STAGE)/%/built)
	for platform in $(filter-out windows-%,$(ARCHIVES)); do \
		cp README.md $(NOTICES) $(STAGE)/$$platform/ && \
		tar -czf $(DIST)/$(RELEASE)-$$platform.tar.gz -C $(STAGE)/$$platform toolfunnel README.md $(notdir $(NOTICES)) || exit 1; done
	for platform in $(filter windows-%,$(ARCHIVES)); do \
		zip -qj $(DIST)/$(RELEASE)-$$platform.zip $(STAGE)/$$platform/toolfunnel.exe README.md $(NOTICES) || exit 1; done

dist-linux: build-gateway build-desktop $(NOTICES) $(CACHE)/bin/nfpm
	for shell in bash zsh fish; do build/bin/toolfunnel completion $$shell > $(STAGE)/completion.$$shell || exit 1; done
	for format in deb rpm; do VERSION=$(VERSION) ARCH=$(HOST_ARCH) \
		nfpm package -f build/linux/nfpm.yaml -p $$format -t $(DIST)/$(RELEASE)-linux-$(HOST_ARCH).$$format || exit 1; done

dist-windows: dist-packages $(NOTICES) $(STAGE)/windows-amd64/built
	CGO_ENABLED=0 GOOS=windows GOARCH=amd64 go build -trimpath -tags $(DESKTOP_TAGS) -ldflags "$(LDFLAGS) -H windowsgui" \
		-o $(STAGE)/windows-amd64/toolfunnel-desktop.exe .
	$(call finish-exe,$(STAGE)/windows-amd64/toolfunnel-desktop.exe)
	makensis -V2 -WX -DVERSION=$(VERSION) -DNUMERIC_VERSION=$(NUMERIC_VERSION) "-DSTAGE=$(abspath $(STAGE))" \
		"-DWEBVIEW2_SETUP=$(WAILS_SOURCE)/internal/webview2runtime/MicrosoftEdgeWebview2Setup.exe" \
		"-DOUTPUT=$(abspath $(DIST))/$(RELEASE)-windows-amd64-setup.exe" build/windows/installer.nsi

dist-darwin: desktop-packages $(NOTICES) $(STAGE)/darwin-amd64/built $(STAGE)/darwin-arm64/built
	VERSION=$(NUMERIC_VERSION) TAGS=$(DESKTOP_TAGS) GO_LDFLAGS="$(LDFLAGS)" sh build/darwin/dmg.sh $(STAGE) $(DIST)/$(RELEASE)-darwin-universal.dmg

test-dist: dist lint-dist lint-objc $(CACHE)/npm/installed ## Install and remove the .deb (as root), and the Windows installer under wine
	@sh build/packages.sh test && sh build/packages.sh test-dist
	export TOOLFUNNEL_TEST_NPM=$(CACHE)/npm/node_modules TOOLFUNNEL_TEST_RELEASE=$(abspath $(DIST))/$(RELEASE) && \
		go test -count=1 -v -timeout 20m ./internal/test/dist && go test -count=1 -v -tags window -run '^TestDebianPackage$$' ./internal/test/e2e

lint-dist: $(CACHE)/bin/actionlint
	actionlint .github/workflows/*.yml

# GNUstep's headers stand in for Apple's. This checks names and types, and runs nothing.
lint-objc:
	@sh build/packages.sh test-dist
	clang -fsyntax-only -fobjc-runtime=gcc -Wall -Wundeclared-selector -Werror \
		-isystem /usr/include/GNUstep -idirafter "$$(gcc -print-file-name=include)" app/desktop/*.m

$(CACHE)/bin/nfpm:
	GOBIN=$(CACHE)/bin go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0

$(CACHE)/bin/go-winres:
	GOBIN=$(CACHE)/bin go install github.com/tc-hib/go-winres@v0.3.3

$(CACHE)/bin/actionlint:
	GOBIN=$(CACHE)/bin go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12

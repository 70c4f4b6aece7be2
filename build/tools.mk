# What the tests need, installed once under build/cache.
GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

$(CACHE)/bin/golangci-lint:
	GOBIN=$(CACHE)/bin go install $(GOLANGCI_LINT)

# The MCP Inspector and the conformance suite need Node 22 or later.
$(CACHE)/node/ready:
	@mkdir -p $(CACHE)
	@if node -e 'process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)' 2>/dev/null; then mkdir -p $(@D); \
	elif command -v micromamba >/dev/null; then micromamba create -y -q -p $(@D) -c conda-forge 'nodejs>=22'; \
	else echo 'Install Node 22 or later, or micromamba, with which make installs it under build/cache.' >&2; exit 1; fi
	@touch $@

$(CACHE)/npm/installed: testdata/npm/package.json | $(CACHE)/node/ready
	mkdir -p $(@D) && cp $< $(@D)
	npm install --prefix $(@D) --ignore-scripts --no-audit --no-fund --no-package-lock --loglevel error
	@touch $@

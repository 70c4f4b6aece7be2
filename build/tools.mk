# What the tests need, installed once under build/cache.
GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

$(CACHE)/bin/golangci-lint:
	GOBIN=$(CACHE)/bin go install $(GOLANGCI_LINT)

# The page, the MCP Inspector and the conformance suite need Node.
$(CACHE)/node/ready:
	@mkdir -p $(CACHE)
	@sh build/node.sh $(@D)
	@touch $@

$(CACHE)/npm/installed: testdata/npm/package.json | $(CACHE)/node/ready
	mkdir -p $(@D) && cp $< $(@D)
	npm install --prefix $(@D) --ignore-scripts --no-audit --no-fund --no-package-lock --loglevel error
	@touch $@

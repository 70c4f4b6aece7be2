# Sign-in, remote servers and metrics, against other people's software.
REMOTE_NPM := oidc-provider@9.16.1 @modelcontextprotocol/sdk@1.32.3

.PHONY: test-remote
test-remote: $(CACHE)/remote-npm/installed $(CACHE)/remote-python/installed ## Test against a real OIDC provider, Python servers, nginx and Prometheus
	@sh build/packages.sh test-remote
	PATH="$$PATH:/usr/sbin" TOOLFUNNEL_TEST_REMOTE=$(CACHE) go test -count=1 -v -timeout 10m -run '$(RUN)' ./internal/test/remote

$(CACHE)/remote-npm/installed: build/remote.mk | $(CACHE)/node/ready
	npm install --prefix $(@D) --ignore-scripts --no-audit --no-fund --save-exact --loglevel error $(REMOTE_NPM)
	@touch $@

$(CACHE)/remote-python/installed:
	@command -v micromamba >/dev/null || { echo "Install micromamba: the Python servers come from conda-forge." >&2; exit 1; }
	micromamba create -y -q -p $(@D)-old -c conda-forge python=3.12 mcp=1.9.3 pydantic=2.11
	micromamba create -y -q -p $(@D) -c conda-forge python=3.12 mcp=1.28.1 fastmcp=3.1.0
	@touch $@

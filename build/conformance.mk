# The official MCP conformance suite; see docs/http.md. RUN picks scenarios, as go test -run does.
CONFORMANCE_VERSION := 0.2.0-alpha.12
CONFORMANCE_DIR := $(CACHE)/conformance-$(CONFORMANCE_VERSION)
CONFORMANCE_SUITE := $(CONFORMANCE_DIR)/node_modules/@modelcontextprotocol/conformance

.PHONY: conformance conformance-node
conformance: build-gateway conformance-node ## Run the official MCP conformance suite
	@test -d "$(CONFORMANCE_SUITE)" || npm install --prefix "$(CONFORMANCE_DIR)" --no-audit --no-fund --ignore-scripts \
		@modelcontextprotocol/conformance@$(CONFORMANCE_VERSION)
	cd build/conformance && go test -tags conformance -timeout 30m -run '$(RUN)' \
		-toolfunnel "$(CURDIR)/build/bin/toolfunnel" -suite "$(CONFORMANCE_SUITE)"

# The suite needs Node 22. An older one on PATH is left alone.
conformance-node:
	@command -v dbus-daemon >/dev/null && command -v gnome-keyring-daemon >/dev/null || \
		{ echo "the client scenarios need dbus-daemon and gnome-keyring-daemon, for a private keychain"; exit 1; }
	@node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)' 2>/dev/null || \
		micromamba create -y -q -p "$(CACHE)/node" -c conda-forge nodejs=22 || \
		{ echo "put Node 22 or later on PATH, or install micromamba"; exit 1; }

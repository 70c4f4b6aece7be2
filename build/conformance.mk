# The official MCP conformance suite. RUN picks scenarios, as go test -run does.
CONFORMANCE_VERSION := 0.2.0-alpha.12
CONFORMANCE_DIR := $(CACHE)/conformance-$(CONFORMANCE_VERSION)
CONFORMANCE_SUITE := $(CONFORMANCE_DIR)/node_modules/@modelcontextprotocol/conformance

.PHONY: conformance
conformance: build-gateway | $(CACHE)/node/ready ## Run the official MCP conformance suite
	@command -v dbus-daemon >/dev/null && command -v gnome-keyring-daemon >/dev/null || \
		{ echo "Install dbus-daemon and gnome-keyring-daemon: the client scenarios need a private keychain." >&2; exit 1; }
	@test -d "$(CONFORMANCE_SUITE)" || npm install --prefix "$(CONFORMANCE_DIR)" --ignore-scripts --no-audit --no-fund --loglevel error \
		@modelcontextprotocol/conformance@$(CONFORMANCE_VERSION)
	cd internal/test/conformance && go test -tags conformance -timeout 30m -run '$(RUN)' \
		-toolfunnel "$(CURDIR)/build/bin/toolfunnel" -suite "$(CONFORMANCE_SUITE)"

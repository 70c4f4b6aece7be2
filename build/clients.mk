# Real AI clients, each started on the entry that `clients connect` wrote, and a counter of their models' tokens.
REAL_CLIENTS := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 \
	@google/gemini-cli@0.72.0 opencode-ai@1.19.5 gpt-tokenizer@4.1.2
REAL_CLIENTS_DIR := $(CACHE)/clients

.PHONY: test-clients
test-clients: $(REAL_CLIENTS_DIR)/installed $(CACHE)/npm/installed test-programs ## Drive the real Claude Code, Codex, Gemini CLI and opencode
	TOOLFUNNEL_TEST_CLIENTS=$(REAL_CLIENTS_DIR)/node_modules/.bin TOOLFUNNEL_TEST_NPM=$(CACHE)/npm/node_modules \
		go test -count=1 -v -timeout 40m ./internal/test/clients

# Only the two install scripts that put a native program in place are run.
$(REAL_CLIENTS_DIR)/installed: build/clients.mk | $(CACHE)/node/ready
	npm install --prefix $(REAL_CLIENTS_DIR) --ignore-scripts --no-audit --no-fund --save-exact $(REAL_CLIENTS)
	cd $(REAL_CLIENTS_DIR)/node_modules/@anthropic-ai/claude-code && node install.cjs
	cd $(REAL_CLIENTS_DIR)/node_modules/opencode-ai && node postinstall.mjs
	touch $@

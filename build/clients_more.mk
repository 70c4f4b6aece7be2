# Further real clients, which only have to start ToolFunnel from the entry that `clients connect` wrote.
# Three of them are native programs, taken from their Linux packages so that no install script runs.
NODE_ARCH = $(subst amd64,x64,$(shell go env GOHOSTARCH))
MORE_CLIENTS = @qwen-code/qwen-code@0.15.10 @tencent-ai/codebuddy-code@2.192.0 @factory/cli-linux-$(NODE_ARCH)@0.225.2 \
	@kilocode/cli-linux-$(NODE_ARCH)@7.7.9 @xai-official/grok-linux-$(NODE_ARCH)@1.0.41
MORE_CLIENTS_DIR := $(CACHE)/more-clients

test-clients: $(MORE_CLIENTS_DIR)/installed
test-clients: export TOOLFUNNEL_TEST_MORE_CLIENTS = $(MORE_CLIENTS_DIR)/node_modules/.bin

$(MORE_CLIENTS_DIR)/installed: build/clients_more.mk | $(CACHE)/node/ready
	npm install --prefix $(MORE_CLIENTS_DIR) --ignore-scripts --no-audit --no-fund --save-exact $(MORE_CLIENTS)
	cd $(MORE_CLIENTS_DIR)/node_modules/.bin && \
		ln -sf ../@factory/cli-linux-$(NODE_ARCH)/bin/droid ../@kilocode/cli-linux-$(NODE_ARCH)/bin/kilo . && rm -f grok && \
		node -e 'fs.writeFileSync("grok", zlib.brotliDecompressSync(fs.readFileSync(0)), {mode: 0o755})' \
			< ../@xai-official/grok-linux-$(NODE_ARCH)/bin/grok.br
	touch $@

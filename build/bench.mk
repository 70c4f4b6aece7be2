# docs/performance.md describes the variables and the method. The tasks-* and empty-* rows need chromium.
.PHONY: bench
bench: build-gateway $(CACHE)/clients/installed ## Measure speed, memory, search and tokens, against peers if given
	go build -o build/bin/bench ./internal/test/bench
	@build/bin/bench -toolfunnel build/bin/toolfunnel -cache build/cache \
		-original "$(ORIGINAL)" -mcpproxy "$(MCPPROXY)" -search-data "$(SEARCH_DATA)" -rows "$(ROWS)"

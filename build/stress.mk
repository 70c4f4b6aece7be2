# WALK_STEPS and WALK_SEED choose another random walk. The trials need Linux, where a namespace of their own lets them mount small disks.
FUZZ_TIME ?= 15s

.PHONY: stress fuzz
stress: build fuzz ## Run the load, fault and limit trials, and the fuzzers
	@sh build/packages.sh test
	WALK_STEPS=20000 go test -count=1 -v -timeout 60m -run TestRandomWalk ./app/desktop
	UPGRADE_KILLS=300 go test -count=1 -v -run TestAKilledUpgrade ./internal/test/e2e
	xvfb-run -a go test -tags stress -count=1 -v -timeout 20m -exec 'unshare -Urm' ./internal/test/stress \
		-app "$(abspath build/bin/toolfunnel-desktop)"

fuzz:
	@grep -rHo --include='*_test.go' '^func Fuzz[A-Za-z]*' app gateway hooks internal mcp tools | while IFS=': ' read -r file _ name; do \
		go test -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZ_TIME) "./$$(dirname $$file)" </dev/null || exit 1; done

package ops

import (
	"maps"
	"slices"

	"toolfunnel/gateway/home"
	"toolfunnel/gateway/search"
	"toolfunnel/hooks"
)

// KnownTools is what a hook's advice is measured against: the listed tools, and upstreams' resources and prompts.
func KnownTools(snapshot *home.Snapshot, listed []hooks.Tool) hooks.Known {
	known := hooks.Known{Tools: slices.Clip(listed), Nearest: search.Nearest}
	known.Profiles = slices.Sorted(maps.Keys(snapshot.Settings.Profiles))
	for _, id := range slices.Concat(snapshot.Servers.IDs(), snapshot.GuardedServers()) {
		if !slices.ContainsFunc(listed, func(tool hooks.Tool) bool { return tool.Upstream == id }) {
			known.Unlisted = append(known.Unlisted, id)
		}
		for _, method := range []string{"resources/read", "prompts/get"} {
			known.Tools = append(known.Tools, home.Exposure{Upstream: id, Tool: method}.Identity())
		}
	}
	return known
}

// checkMeaning refuses a matcher or a condition that is being written, and that cannot be what was meant.
func checkMeaning(tx *change, before, after hooks.Spec) error {
	for _, advice := range hooks.New(after).Advice(KnownTools(tx.Snapshot, listedTools(tx.home, tx.Snapshot))) {
		isOld := advice.Field == "matcher" && before.Matcher == after.Matcher ||
			advice.Field == "when" && before.When == after.When
		if advice.Code == hooks.Mistaken && !isOld {
			return advice
		}
	}
	return nil
}

// MissingRules are those of a fresh home that this home lacks, switched off. EnableHook adds one.
func MissingRules(snapshot *home.Snapshot) []hooks.Spec {
	missing := []hooks.Spec{}
	for _, spec := range home.SeedRules() {
		if snapshot.Hooks.Index(spec.ID) < 0 && snapshot.Unread(home.ManifestFile) == nil {
			spec.Enabled = false
			missing = append(missing, spec)
		}
	}
	return missing
}

package main

import "slices"

const (
	small = 100
	large = 1 << 20
)

// row is one workload, which can be run by its name.
type row struct {
	name, title string
	run         func(*trial) ([]line, error) // a line with no title takes the row's
}

func rows() []row {
	lessThanOriginal := func(times float64) goal { return timesLess(original, times) }
	return append([]row{
		{"call", "A whole 100 B call", loneCall},
		{"call-1mib", "Time added to a 1 MiB result, with cutting switched off",
			forwarding{size: large, inFlight: 1, added: true, goal: lessThanOriginal(5)}.run},
		{"call-1mib-cut", "Time added to a 1 MiB result, which is cut by default",
			forwarding{size: large, inFlight: 1, added: true, cut: true, goal: lessThanOriginal(3)}.run},
		{"call-16", "Time per call, 16 in flight",
			forwarding{size: small, inFlight: 16, goal: lessThanOriginal(5)}.run},
		{"call-audit", "Time added to a 100 B call, audit log on",
			forwarding{size: small, inFlight: 1, added: true, audit: true}.run},
		{"hook", "A call behind one `sh` hook", behindHook},
		{"rule", "A call behind one rule (the original: one `sh` hook)", behindRule},
		{"rules-100", "Time added by 100 rules that all apply", behindManyRules},
		{"paths", "A call with 1 MiB of arguments and 1,000 paths, behind `stay-in-project`", manyPaths},
		{"guarded", "Calls behind four ready-made rules", guardedGrowth},
		{"guard", "The guard", guardCost},
		{"history", "Time added to a 100 B call by the history", historyCost},
		{"history-1m", "A history of 1,000,000 calls", largeHistory},
		{"tf-list", "`tf_list`", listManagement},
		{"code", "A program that makes no call", emptyProgram},
		{"code-5mb", "A program that reduces 5 MB of JSON", reducingProgram},
		{"launch", "Second launch to first search hit, 10 upstreams that boot in 300 ms", secondLaunch},
		{"memory", "PSS of the gateway after 500 calls", gatewayMemory},
		{"npm", "PSS of all processes, nine npm servers attached, one in use", realServers},
		{"search", "Search: hit@5", searchQuality},

		{"http-100b", "Serving HTTP: time added, 100 B, 1 client",
			forwarding{route: served, size: small, inFlight: 1, added: true, goal: lessThanOriginal(1.9)}.run},
		{"http-1mib", "Serving HTTP: time added, 1 MiB, 1 client",
			forwarding{route: served, size: large, inFlight: 1, added: true, goal: lessThanOriginal(2)}.run},
		{"http-team", "Serving HTTP: time added, 100 B, 64 clients of 2026-07-28",
			forwarding{route: served, size: small, inFlight: 64, added: true, stateless: true}.run},
		{"http-token", "Serving HTTP: time added by a token", tokenCheck},
		{"remote-100b", "HTTP upstream: time added, 100 B",
			forwarding{route: remote, size: small, inFlight: 1, added: true}.run},
		{"remote-1mib", "HTTP upstream: time added, 1 MiB",
			forwarding{route: remote, size: large, inFlight: 1, added: true}.run},

		{"sandbox", "A sandbox", sandboxCost},
		{"scale", "Ten times the usual size", scale},
		{"cli", "Commands", toolCommands},
		{"clients-list", "`clients list` with a 5 MB `.claude.json`", listClients},
		{"registry", "A registry of 30,000 servers", registrySearch},

		{"app-call", "A whole 100 B call, with the app running", callWithApp},
		{"app-idle", "The idle app", idleApp},
		{"app-window", "The window", windowSpeed},
	}, slices.Concat(shareRows(), wrapRows(), taskRows())...)
}

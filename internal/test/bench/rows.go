package main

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
	return []row{
		{"call-100b", "Time added to a forwarded 100 B call",
			forwarding{size: small, inFlight: 1, added: true, goal: lessThanOriginal(5)}.run},
		{"call-1mib", "Time added to a 1 MiB result",
			forwarding{size: large, inFlight: 1, added: true, goal: lessThanOriginal(5)}.run},
		{"call-16", "Time per call, 16 in flight",
			forwarding{size: small, inFlight: 16, goal: lessThanOriginal(5)}.run},
		{"call-audit", "Time added to a 100 B call, audit log on",
			forwarding{size: small, inFlight: 1, added: true, audit: true}.run},
		{"hook", "A call behind one `sh` hook", behindHook},
		{"hook-file", "The same guard as a script file", behindHookFile},
		{"spaced", "A whole 100 B call, 10 ms after the last", spacedBehind()},
		{"spaced-hook", "The same behind one `sh` hook", spacedBehind(shellHook())},
		{"rule", "A call behind one rule (the original: one `sh` hook)", behindRule},
		{"rules-100", "Time added by 100 rules that all apply", behindManyRules},
		{"tf-list", "`tf_list`", listManagement},
		{"launch", "Second launch to first search hit, 10 upstreams that boot in 300 ms", secondLaunch},
		{"memory", "PSS of the gateway after 500 calls", gatewayMemory},
		{"npm", "PSS of all processes, nine npm servers attached, one in use", realServers},
		{"search", "Search: hit@5", searchQuality},

		{"http-100b", "Serving HTTP: time added, 100 B, 1 client",
			forwarding{route: served, size: small, inFlight: 1, added: true, goal: lessThanOriginal(3)}.run},
		{"http-1mib", "Serving HTTP: time added, 1 MiB, 1 client",
			forwarding{route: served, size: large, inFlight: 1, added: true, goal: lessThanOriginal(3)}.run},
		{"http-100b-64", "Serving HTTP: time added, 100 B, 64 clients",
			forwarding{route: served, size: small, inFlight: 64, added: true, goal: lessThanOriginal(3)}.run},
		{"http-stateless-64", "The same from 2026-07-28 clients",
			forwarding{route: served, size: small, inFlight: 64, added: true, stateless: true, goal: lessThanOriginal(3)}.run},
		{"http-1mib-64", "Serving HTTP: time added, 1 MiB, 64 clients",
			forwarding{route: served, size: large, inFlight: 64, added: true, goal: lessThanOriginal(3)}.run},
		{"http-audit", "Serving HTTP: time added, 100 B, 1 client, audit log on",
			forwarding{route: served, size: small, inFlight: 1, added: true, audit: true}.run},
		{"remote-100b", "HTTP upstream: time added, 100 B",
			forwarding{route: remote, size: small, inFlight: 1, added: true}.run},
		{"remote-1mib", "HTTP upstream: time added, 1 MiB",
			forwarding{route: remote, size: large, inFlight: 1, added: true}.run},
		{"remote-100b-64", "HTTP upstream: time added, 100 B, 64 in flight",
			forwarding{route: remote, size: small, inFlight: 64, added: true}.run},
		{"remote-1mib-64", "HTTP upstream: time added, 1 MiB, 64 in flight",
			forwarding{route: remote, size: large, inFlight: 64, added: true}.run},

		{"scale", "Ten times the usual size", scale},
		{"cli", "Commands", toolCommands},
		{"clients-list", "`clients list` with a 5 MB `.claude.json`", listClients},

		{"app-call", "Time added to a 100 B call, with the app running", callWithApp},
		{"app-idle", "The idle app", idleApp},
		{"app-window", "The window", windowSpeed},
	}
}

package cli

import (
	"runtime/debug"
	"runtime/metrics"
	"time"

	"toolfunnel/gateway"
	"toolfunnel/gateway/gate"
)

const (
	quietAfter  = 2 * time.Second
	modestBytes = 16 << 20
)

// keepSmall has a gateway hand memory back: a user runs one for each client, all day.
func keepSmall(g *gateway.Gateway) {
	quiet := time.AfterFunc(quietAfter, releaseLargeHeap)
	g.Observe(gateway.Observer{Called: func(gate.Record) { quiet.Reset(quietAfter) }})
}

// releaseLargeHeap does at once what the runtime would take minutes over, after a large result or a burst.
func releaseLargeHeap() {
	// Stacks and the collector's own tables stay large too.
	held := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(held)
	if held[0].Value.Uint64()-held[1].Value.Uint64() > modestBytes {
		debug.FreeOSMemory()
	}
}

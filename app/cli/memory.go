package cli

import (
	"runtime/debug"
	"runtime/metrics"
	"time"

	"toolfunnel/gateway"
	"toolfunnel/gateway/gate"
)

const (
	quietAfter      = 2 * time.Second
	modestHeapBytes = 16 << 20
)

// keepSmall has a gateway hand memory back: a user runs one for each client, all day.
func keepSmall(g *gateway.Gateway) {
	quiet := time.AfterFunc(quietAfter, releaseLargeHeap)
	g.Observe(gateway.Observer{Called: func(gate.Record) { quiet.Reset(quietAfter) }})
}

// releaseLargeHeap does at once what the runtime would take minutes over, after a large result or a burst.
func releaseLargeHeap() {
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/free:bytes"}}
	metrics.Read(heap)
	if heap[0].Value.Uint64()+heap[1].Value.Uint64() > modestHeapBytes {
		debug.FreeOSMemory()
	}
}

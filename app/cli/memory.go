package cli

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"toolfunnel/gateway"
	"toolfunnel/gateway/gate"
	"toolfunnel/gateway/share"
)

// A user runs several gateways for each client, all day, so each hands back the memory that it can.

const (
	quietAfter  = 2 * time.Second
	modestBytes = 16 << 20
)

// keepHeapSmall halves the least heap, which is most of an idle gateway's own memory.
func keepHeapSmall() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
}

func releaseMemoryWhenQuiet(g *gateway.Gateway) {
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

// hostShared is the host of a home's shared upstreams. It only relays, so it is tuned like a stdio gateway.
func hostShared(ctx context.Context, args []string) (exitCode int) {
	runtime.GOMAXPROCS(1)
	keepHeapSmall()
	quiet := time.AfterFunc(quietAfter, releaseLargeHeap)
	return share.Main(ctx, args, func() { quiet.Reset(quietAfter) })
}

package cli

import (
	"context"
	"runtime"
	"runtime/debug"
	"time"

	"toolfunnel/gateway/share"
)

// hostShared is the host of a home's shared upstreams. It only relays, so it is tuned like a stdio gateway.
func hostShared(ctx context.Context, args []string) (exitCode int) {
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(50)
	quiet := time.AfterFunc(quietAfter, releaseLargeHeap)
	return share.Main(ctx, args, func() { quiet.Reset(quietAfter) })
}

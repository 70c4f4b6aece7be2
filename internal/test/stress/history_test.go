//go:build stress && linux

package stress

import (
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/harness"
)

func TestEightGatewaysKeepOneHistory(t *testing.T) {
	const (
		token  = "ghp_" + "Zq81mKd02PlxVw73YbNc45TgHj69RsUe10Ao"
		length = 8 * time.Second
	)
	h := newHome(t)
	h.Fixture("up")
	h.Run("history", "on")
	answered := make([][]time.Time, clientCount)
	var killedAt time.Time
	var load sync.WaitGroup
	for gateway := range clientCount {
		c := h.Connect()
		load.Go(func() {
			isVictim, life := gateway == 0, length
			if isVictim {
				life /= 2
			}
			for began := time.Now(); time.Since(began) < life; {
				c.Run("up_echo", M{"gateway": gateway, "n": len(answered[gateway]), "note": "Bearer " + token}).OK()
				answered[gateway] = append(answered[gateway], time.Now())
				time.Sleep(time.Millisecond)
			}
			if isVictim {
				killedAt = time.Now()
				_ = c.Cmd.Process.Kill()
			}
			c.Close()
		})
	}
	load.Wait()

	stored := map[[2]int]int{}
	h.Run("history", "search", "--limit", "0", "--json").JSON().ForEach(func(_, call gjson.Result) bool {
		stored[[2]int{int(call.Get("arguments.gateway").Int()), int(call.Get("arguments.n").Int())}]++
		return true
	})
	lost := 0
	for gateway, times := range answered {
		for n, at := range times {
			switch count := stored[[2]int{gateway, n}]; {
			case count == 0 && gateway == 0 && killedAt.Sub(at) <= time.Second:
				lost++
			case count != 1:
				t.Fatalf("call %d of gateway %d is stored %d times; it was answered %v before the kill", n, gateway, count,
					killedAt.Sub(at))
			}
		}
	}
	t.Logf("%d calls stored; the killed gateway lost the last %d of its %d", len(stored), lost, len(answered[0]))
	files, _ := filepath.Glob(h.Path("history/*"))
	for _, file := range files {
		if text := h.Read(file); strings.Contains(strings.ToLower(text), strings.ToLower(token[4:])) {
			t.Errorf("the token is in %s", file)
		}
	}
	harness.Lacks(t, h.Try("doctor").Stdout, "damaged")
}

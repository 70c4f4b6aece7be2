package main

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/tidwall/gjson"

	"toolfunnel/internal/test/clients"
)

// Memory is read with one gateway running at a time, since PSS shares pages out among processes.
func gatewayMemory(t *trial) ([]line, error) {
	var all results
	for _, who := range t.given(everyone()) {
		var err error
		all[who], err = t.memoryAfterCalls(who, setup{upstreams: []upstream{t.plainFixture()}})
		if err != nil {
			all[who].err = err
		}
	}
	return []line{{unit: inBytes, results: all, goal: timesLess(original, 2)}}, nil
}

// memoryAfterCalls has a launch for each round, since one differs from the next by up to a twentieth.
func (t *trial) memoryAfterCalls(who contender, s setup) (launches result, err error) {
	for range min(t.rounds, 5) {
		one, err := t.memoryOfOneLaunch(who, s)
		if err != nil || !one.measured() {
			return one, err
		}
		launches.rounds = append(launches.rounds, one.rounds...)
	}
	return launches, nil
}

func (t *trial) memoryOfOneLaunch(who contender, s setup) (result, error) {
	if err := t.uncache(who); err != nil {
		return result{}, err
	}
	h, c, err := t.open(who, s)
	if err != nil {
		return result{}, err
	}
	defer c.stop()
	call, err := h.payloadCall(c, small)
	if err != nil {
		return result{}, err
	}
	calls := 1
	err = c.repeat(call, 1, func() bool { calls++; return calls < 500 })
	if s.history {
		time.Sleep(time.Second) // for the last of them to be written
	}
	return pss(c.cmd.Process.Pid), err
}

// uncache has a contender's executable read from the disk, as after a boot. Linux caches a file that has just been
// written in larger pieces and maps those whole, which would count against whichever was built last.
func (t *trial) uncache(who contender) error {
	executable, err := exec.LookPath(t.commands[who][0])
	if err != nil || runtime.GOOS != "linux" {
		return err
	}
	return cmp.Or(
		exec.CommandContext(t.ctx, "sync", executable).Run(),
		exec.CommandContext(t.ctx, "dd", "if="+executable, "iflag=nocache", "count=0").Run(),
	)
}

func (t *trial) installServers() (upstreams []upstream, err error) {
	folder, err := filepath.Abs(filepath.Join(t.cache, "npm-servers"))
	if err != nil {
		return nil, err
	}
	servers, err := clients.InstallServers(t.ctx, folder)
	for _, server := range servers {
		upstreams = append(upstreams, upstream{
			id: server.ID, command: server.Command, landmark: server.Landmark,
			env: map[string]string{"CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS": "1"},
		})
	}
	return upstreams, err
}

func realServers(t *trial) ([]line, error) {
	upstreams, err := t.installServers()
	if err != nil {
		return nil, err
	}
	var memory, listing results
	for _, who := range t.given(everyone()) {
		memory[who], listing[who], err = t.withRealServers(who, upstreams)
		if err != nil {
			memory[who].err = err
			listing[who].err = err
		}
	}
	return []line{
		{unit: inBytes, results: memory, goal: timesLess(original, 4)},
		{title: "`tools/list` and instructions, with those nine", unit: inBytes, results: listing, goal: atMost(2400)},
	}, nil
}

func (t *trial) withRealServers(who contender, upstreams []upstream) (memory, listing result, err error) {
	h, err := t.usedHome(who, setup{upstreams: upstreams})
	if err != nil {
		return memory, listing, err
	}
	c, err := h.launch(upstreams...)
	if err != nil {
		return memory, listing, err
	}
	defer c.stop()
	err = t.retry(func() error {
		_, err := texts(c, h.call(h.toolName("filesystem", "list_allowed_directories"), object{}))
		return err
	})
	if err != nil {
		return memory, listing, err
	}
	c.awaitIdle(settled)
	reply, err := c.request("tools/list", []byte("{}"))
	tools := gjson.GetBytes(reply, "result.tools")
	if err == nil && !tools.IsArray() {
		err = fmt.Errorf("tools/list was answered with %.400s", reply)
	}
	return pss(family(c.cmd.Process.Pid)...), single(float64(len(tools.Raw) + len(c.instructions))), err
}

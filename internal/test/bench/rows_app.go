package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// startApp opens the desktop app on a home, on a display of its own and with no session bus.
func (h *home) startApp() (*process, error) {
	display, err := h.trial.start(h.user, "Xvfb", "-displayfd", "1", "-noreset", "-nolisten", "tcp")
	if err != nil {
		return nil, err
	}
	number, err := bufio.NewReader(display.stdout).ReadString('\n')
	if err != nil {
		return nil, display.explain(err)
	}
	app, err := h.trial.start(h.user, "env", "DISPLAY=:"+strings.TrimSpace(number),
		"DBUS_SESSION_BUS_ADDRESS=unix:path="+filepath.Join(h.user, "no-bus"),
		h.command[0]+"-desktop", "--config-dir", h.config)
	if err != nil {
		return nil, err
	}
	// That is long enough for a gateway to find it, too.
	if app.exitsWithin(5 * time.Second) {
		return nil, app.explain(errGone)
	}
	app.awaitIdle(time.Second)
	return app, nil
}

func callWithApp(t *trial) ([]line, error) {
	all := t.compare([]contender{ours, original}, nil, func(who contender) (probe, error) {
		h, c, err := t.open(who, setup{upstreams: []upstream{t.plainFixture()}})
		if err == nil && who == ours {
			_, err = h.startApp()
		}
		if err != nil {
			return nil, err
		}
		calls, err := h.guardedCalls(c)
		return spaced(calls), err
	})
	return []line{{results: all, goal: timesLess(original, 2)}}, nil
}

func idleApp(t *trial) ([]line, error) {
	const watched = 20 * time.Second
	h, _, err := t.open(ours, setup{upstreams: []upstream{t.plainFixture()}})
	if err != nil {
		return nil, err
	}
	app, err := h.startApp()
	if err != nil {
		return nil, err
	}
	time.Sleep(watched / 2) // WebKit tidies up for a while after a load
	pids := family(app.cmd.Process.Pid)
	before := cpuSecondsOf(pids...)
	if app.exitsWithin(watched) {
		return nil, app.explain(errGone)
	}
	share := 100 * (cpuSecondsOf(pids...) - before) / watched.Seconds()
	return []line{
		{title: "Idle app with its window open: share of one core", unit: inPercent, results: results{ours: single(share)},
			goal: atMost(0.5)},
		{title: "Idle app: PSS, with WebKit's processes", unit: inBytes, results: results{ours: pss(pids...)}},
	}, nil
}

// windowSpeed needs a browser to time the page, and so leaves the work to the page's own test harness.
func windowSpeed(t *trial) (lines []line, err error) {
	cmd := exec.CommandContext(t.ctx, "node", filepath.Join("frontend", "tests", "speed.ts"))
	cmd.Stderr = os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	output, err := cmd.Output()
	var timings []struct {
		Title         string
		Seconds, Goal float64
	}
	if err == nil {
		err = json.Unmarshal(output, &timings)
	}
	if err != nil {
		return nil, fmt.Errorf("timing the page: %w", err)
	}
	for _, timing := range timings {
		lines = append(lines, line{
			title: timing.Title, results: results{ours: single(timing.Seconds)}, goal: atMost(timing.Goal),
		})
	}
	return lines, nil
}

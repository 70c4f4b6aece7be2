package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"
)

// sandboxCost sets the real filesystem server in a sandbox beside the same without one.
func sandboxCost(t *trial) ([]line, error) {
	if runtime.GOOS != "linux" {
		return []line{{title: "A sandbox: not run, since it needs Linux"}}, nil
	}
	servers, err := t.installServers()
	if err != nil {
		return nil, err
	}
	folder, files := filepath.Join(t.folder, "files"), make([]string, 1000)
	err = os.Mkdir(folder, 0o700)
	for i := 0; err == nil && i < len(files); i++ {
		files[i] = filepath.Join(folder, fmt.Sprint(i, ".txt"))
		err = os.WriteFile(files[i], []byte(payload(200)), 0o600)
	}
	if err != nil {
		return nil, err
	}
	filesystem := servers[slices.IndexFunc(servers, func(u upstream) bool { return u.id == "filesystem" })]
	filesystem.command = []string{filesystem.command[0], folder}
	readAll := newCall("read_multiple_files", object{"paths": files})
	readAll.minBytes = 200 * len(files)
	var starts, reads []probe
	var gateways []*stdioClient
	for _, isConfined := range []bool{false, true} {
		h, err := t.newHome(ours, setup{upstreams: []upstream{filesystem}})
		if err == nil && isConfined {
			confine := []string{"--config-dir", h.config, "upstreams", "set", "filesystem", "--sandbox"}
			err = t.command(h.user, slices.Concat(h.command, confine)...).Run()
		}
		if err != nil {
			return nil, err
		}
		start := func() (*stdioClient, error) {
			launch := slices.Concat(h.command, h.stdioArguments(h.config), []string{"--wrap", "filesystem"})
			return t.connectStdio(h.user, launch...)
		}
		c, err := start()
		if err != nil {
			return nil, err
		}
		gateways = append(gateways, c)
		reads = append(reads, load(c, c.process, readAll, 1))
		starts = append(starts, repeated(func() (sample, error) {
			began := time.Now()
			c, err := start() // its handshake waits for the server's
			took := time.Since(began)
			if err == nil {
				c.stop()
			}
			return sample{value: took.Seconds()}, err
		}))
	}
	start, read := interleave(t.rounds, starts...), interleave(t.rounds, reads...)
	time.Sleep(3 * time.Second) // for the gateways to hand memory back
	memory := pss(gateways[1].cmd.Process.Pid).minus(pss(gateways[0].cmd.Process.Pid))
	return []line{
		{title: "The start of `filesystem`", results: results{ours: start[0]}},
		{
			title: "Added by a sandbox", results: results{ours: start[1].minus(start[0])},
			goal: atMost(max(0.02, start[0].value()/10)),
		},
		{title: "A call that reads 1,000 files", results: results{ours: read[0]}},
		{title: "Added by a sandbox", results: results{ours: read[1].minus(read[0])}, goal: atMost(read[0].value() / 20)},
		{title: "PSS that it adds to the gateway", unit: inBytes, results: results{ours: memory}, goal: atMost(1 << 20)},
	}, nil
}

// Package clients runs real AI clients against a scripted model, with no network but loopback.
// `make test-clients` and the benchmark use it. It works on Linux only.
package clients

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// Origin is where a client, and the servers that it starts, reach the model and Run.Web.
// Each run has a network of its own, so the port is always free.
const Origin = "http://127.0.0.1:" + port

const port = "18080"

// M is a JSON object.
type M = map[string]any

// Client is one real client.
type Client struct {
	ID      string // as `toolfunnel clients` knows it
	Program string

	api api
	// prefix is what it puts before the name of a server's tool. %s is the server.
	prefix string
	// prepare writes its settings, and returns the arguments and the environment of a headless run.
	prepare func(r Run) (args, env []string, err error)
	attach  func(r Run, servers []Server) error
}

// Server is an MCP server for a client to start.
type Server struct {
	ID      string
	Command []string
	Env     map[string]string
}

// Run is one headless conversation.
type Run struct {
	Programs      string // the folder of the clients' executables
	User, Project string // the user's home folder, and the folder that the client works in
	Prompt        string
	// OwnPermissions leaves it to the client's settings what runs. Otherwise all does.
	OwnPermissions bool
	// Flags follow the client's usual arguments.
	Flags []string
	// Script has the model's turns in order. After them it says "Done."
	Script []Turn
	// Web, if set, serves what is under /web/ at Origin.
	Web http.Handler
}

// Attach lists servers in the client's configuration, as a user who has no gateway would.
func (c *Client) Attach(r Run, servers []Server) error { return c.attach(r, servers) }

//go:embed relay.cjs
var relay string

// Isolated prepares a program to run with a clean environment, in a network that has only loopback.
func Isolated(ctx context.Context, r Run, words ...string) *exec.Cmd {
	// A namespace of processes ends whatever the client leaves behind.
	isolation := []string{"--net", "--pid", "--kill-child", "--mount-proc"}
	if os.Geteuid() != 0 {
		isolation = append(isolation, "--map-current-user", "--keep-caps")
	}
	shell := []string{"sh", "-c", `ip link set lo up && setpriv --ambient-caps=-all --inh-caps=-all "$@"`, "sh"}
	cmd := exec.CommandContext(ctx, "unshare", slices.Concat(isolation, shell, words)...)
	cmd.Dir = r.Project
	cmd.Env = []string{"HOME=" + r.User, "PATH=" + os.Getenv("PATH") + ":/usr/sbin", "NO_COLOR=1", "SHELL=/bin/bash"}
	cmd.WaitDelay = time.Second
	return cmd
}

// Converse runs the client to its end, and returns what the model was sent in each turn.
func (c *Client) Converse(ctx context.Context, r Run) ([]Request, error) {
	args, env, err := c.prepare(r)
	if err != nil {
		return nil, err
	}
	folder, err := os.MkdirTemp("", "model")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	socket := filepath.Join(folder, "socket")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, err
	}
	m := &model{api: c.api, script: r.Script}
	routes := http.NewServeMux()
	routes.Handle("/", m)
	if r.Web != nil {
		routes.Handle("/web/", http.StripPrefix("/web", r.Web))
	}
	server := &http.Server{Handler: routes}
	go func() { _ = server.Serve(listener) }() // it ends with Close
	defer server.Close()

	words := []string{"node", "-e", relay, port, socket, filepath.Join(r.Programs, c.Program)}
	cmd := Isolated(ctx, r, slices.Concat(words, args, r.Flags)...)
	cmd.Env = append(cmd.Env, env...)
	output, err := cmd.CombinedOutput()
	requests, scriptErr := m.outcome()
	if err := errors.Join(err, scriptErr); err != nil {
		return requests, fmt.Errorf("%s: %w\n%s", c.ID, err, output[max(0, len(output)-3000):])
	}
	return requests, nil
}

func encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

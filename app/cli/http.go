package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"toolfunnel/app/httphost"
	"toolfunnel/gateway"
)

// httpFlags are --http and the flags that go with it.
type httpFlags struct {
	root    *cobra.Command
	on      bool
	options httphost.Options
}

func addHTTPFlags(root *cobra.Command) *httpFlags {
	h := &httpFlags{root: root}
	root.Flags().BoolVar(&h.on, "http", false, "serve MCP clients over Streamable HTTP")
	root.Flags().StringVar(&h.options.Host, "host", httphost.DefaultHost,
		"with --http: where to listen; beyond loopback, auth must be on")
	root.Flags().IntVar(&h.options.Port, "port", 0,
		"with --http: the port, or 0 for any free one (default: httpPort in toolfunnel.json, else 9998)")
	return h
}

func (h *httpFlags) check() error {
	switch given := h.root.Flags().Changed; {
	case h.on && given("stdio"):
		return errors.New("--http and --stdio exclude each other: keep one")
	case !h.on && (given("host") || given("port")):
		return errors.New("--host and --port go with --http: add it, or leave them out")
	}
	return nil
}

func (e *env) serveHTTP(ctx context.Context, flags *httpFlags, clients gateway.Options) error {
	snapshot := e.home.Snapshot()
	// Whoever starts a server is there to read this, unlike the user of a client.
	if len(snapshot.Broken) > 0 {
		return errors.New("not serving until the files named above are corrected")
	}
	options := flags.options
	options.Clients = clients
	if !flags.root.Flags().Changed("port") {
		options.Port = snapshot.Settings.HTTPPort
	}
	g := e.newGateway()
	keepSmall(g)
	host, err := httphost.Start(g, options)
	if err != nil {
		return err
	}
	defer host.Close()
	e.notef("toolfunnel: serving %s", host.URL())
	select {
	case <-ctx.Done():
		return nil
	case err := <-host.Failed():
		return fmt.Errorf("the listener broke: %w", err)
	}
}

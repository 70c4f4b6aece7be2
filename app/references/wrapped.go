package references

import (
	"toolfunnel/app/clients"
	"toolfunnel/gateway/ops"
)

// Wrapped is ops.Ops.Wrapped for a home.
func Wrapped(homeDir string) func() []ops.WrappedServer {
	return func() (servers []ops.WrappedServer) {
		for _, w := range clients.ForGateway(homeDir).WrappedServers() {
			servers = append(servers, ops.WrappedServer{ID: w.ID, Client: w.ClientName, Command: w.Command, Args: w.Args})
		}
		return servers
	}
}

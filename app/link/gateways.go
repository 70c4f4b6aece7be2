package link

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"toolfunnel/gateway"
	"toolfunnel/gateway/ops/health"
	"toolfunnel/gateway/quirks"
	"toolfunnel/internal/socket"
)

// gatewaysDir has a file for each gateway that takes orders, named after its address.
const gatewaysDir = socket.Dir + "/gateways"

const (
	// replyTimeout is how long a gateway may take to answer. One that is suspended never does.
	replyTimeout = 5 * time.Second
	// sweepDelay keeps the clearing up after killed gateways out of a launch.
	sweepDelay = 10 * time.Second
)

// Serve is Attach for a gateway that lasts, which also takes orders. One that cannot
// listen for them, as in a home that is read-only, serves all the same.
func Serve(g *gateway.Gateway) (stop func()) {
	a := newAttachment(g)
	detach := a.start()
	ctx, cancel := context.WithCancel(context.Background())
	var listening sync.WaitGroup
	listening.Go(func() { a.takeOrders(ctx) })
	return func() {
		cancel()
		listening.Wait()
		detach()
	}
}

func (a *attachment) takeOrders(ctx context.Context) {
	home, name := a.gateway.Home.Dir, "gw-"+rand.Text()[:8]
	marker := filepath.Join(home, gatewaysDir, name)
	if os.MkdirAll(filepath.Dir(marker), 0o700) != nil {
		return
	}
	listener, err := socket.Listen(socket.Address(home, name))
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { listener.Close() })
	defer os.Remove(marker)
	defer time.AfterFunc(sweepDelay, func() { eachGateway(home, func(net.Conn) {}) }).Stop()
	for err = os.WriteFile(marker, nil, 0o600); err == nil; {
		var conn net.Conn
		conn, err = listener.Accept()
		if err == nil {
			go a.takeOrder(conn)
		}
	}
}

func (a *attachment) takeOrder(conn net.Conn) {
	defer conn.Close()
	var o order
	if conn.SetDeadline(time.Now().Add(replyTimeout)) != nil || receive(bufio.NewReader(conn), &o) != nil {
		return
	}
	clients := a.gateway.Clients()
	if o.Stop != "" {
		a.gateway.StopUpstream(o.Stop, o.Restart)
	}
	if o.Restart {
		clients = a.gateway.Clients()
	}
	a.changed()
	if send(conn, report{Clients: clients}) == nil {
		<-hungUp(conn) // for the reason given at report.Last
	}
}

// eachGateway connects to every gateway of a home at once, and clears up after those that were killed.
func eachGateway(home string, use func(net.Conn)) {
	markers, _ := os.ReadDir(filepath.Join(home, gatewaysDir)) // without the folder, none has run
	var group sync.WaitGroup
	for _, marker := range markers {
		group.Go(func() {
			at := socket.Address(home, marker.Name())
			conn, err := socket.Dial(at)
			if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
				_ = os.Remove(filepath.Join(home, gatewaysDir, marker.Name())) // another may have been first
				_ = os.Remove(at)
			}
			if err == nil {
				defer conn.Close()
				use(conn)
			}
		})
	}
	group.Wait()
}

func broadcast(home string, o order) (clients []gateway.ClientStatus, silent int) {
	var mu sync.Mutex
	eachGateway(home, func(conn net.Conn) {
		var r report
		err := errors.Join(conn.SetDeadline(time.Now().Add(replyTimeout)), send(conn, o), receive(bufio.NewReader(conn), &r))
		mu.Lock()
		defer mu.Unlock()
		clients = append(clients, r.Clients...)
		if err != nil {
			silent++
		}
	})
	return oldestFirst(clients), silent
}

func oldestFirst(clients []gateway.ClientStatus) []gateway.ClientStatus {
	slices.SortFunc(clients, func(a, b gateway.ClientStatus) int { return a.Since.Compare(b.Since) })
	return clients
}

// Running asks every gateway of a home for its clients, oldest first. Silent counts those that did not answer.
// Each also reports to the app again, with its upstreams' latest stderr.
func Running(home string) (clients []gateway.ClientStatus, silent int) {
	return broadcast(home, order{})
}

// Restart is Running, after each gateway has begun to start an upstream anew, if it had started it.
func Restart(home, upstream string) (clients []gateway.ClientStatus, silent int) {
	return broadcast(home, order{Stop: upstream, Restart: true})
}

// Stop has each gateway end an upstream's process, and reports whether any had one.
func Stop(home, upstream string) (wasRunning bool) {
	clients, _ := broadcast(home, order{Stop: upstream})
	return len(health.Instances(upstream, clients)) > 0
}

// Newest is the last of clients to have connected that goes by a name or an id. It is empty if there is none.
func Newest(clients []gateway.ClientStatus, name string) (found gateway.ClientStatus) {
	for _, client := range clients {
		if name != "" && (client.Name == name || quirks.ByName(client.Name).ID == name) {
			found = client
		}
	}
	return found
}

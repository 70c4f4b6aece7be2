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
	"toolfunnel/gateway/pool"
	"toolfunnel/gateway/quirks"
	"toolfunnel/internal/socket"
)

// The command line must reach gateways also while no app runs, so each listens
// for orders at an address of its own, and leaves its name in gatewaysDir.
const gatewaysDir = socket.Dir + "/gateways"

const (
	// replyLimit is how long a gateway may take to answer. One that is suspended never does.
	replyLimit = 5 * time.Second
	// sweepDelay keeps the clearing up after killed gateways out of a launch.
	sweepDelay = 10 * time.Second
)

// TakeOrders lets the command line see g's clients and restart their upstreams, until stop is called.
// A gateway that cannot listen, as in a home that is read-only, serves all the same.
func TakeOrders(g *gateway.Gateway) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		name := "gw-" + rand.Text()[:8]
		marker := filepath.Join(g.Home.Dir, gatewaysDir, name)
		if os.MkdirAll(filepath.Dir(marker), 0o700) != nil {
			return
		}
		listener, err := socket.Listen(socket.Address(g.Home.Dir, name))
		if err != nil {
			return
		}
		context.AfterFunc(ctx, func() { listener.Close() })
		defer os.Remove(marker)
		defer time.AfterFunc(sweepDelay, func() { sweep(g.Home.Dir) }).Stop()
		for err = os.WriteFile(marker, nil, 0o600); err == nil; {
			var conn net.Conn
			conn, err = listener.Accept()
			if err == nil {
				go takeOrder(g, conn)
			}
		}
	})
	return func() {
		cancel()
		serving.Wait()
	}
}

func takeOrder(g *gateway.Gateway, conn net.Conn) {
	defer conn.Close()
	lines := bufio.NewReader(conn)
	var o order
	if conn.SetDeadline(time.Now().Add(replyLimit)) != nil || receive(lines, &o) != nil {
		return
	}
	o.carryOut(g)
	if send(conn, report{Clients: g.Clients()}) == nil {
		_, _ = lines.ReadByte() // for the reason given at report.Last
	}
}

// eachGateway connects to every gateway of a home at once, and clears up after those that were killed.
func eachGateway(home string, visit func(net.Conn)) {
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
				visit(conn)
			}
		})
	}
	group.Wait()
}

func sweep(home string) { eachGateway(home, func(net.Conn) {}) }

func broadcast(home string, o order) (clients []gateway.ClientStatus, silent int) {
	var mu sync.Mutex
	eachGateway(home, func(conn net.Conn) {
		var r report
		err := errors.Join(conn.SetDeadline(time.Now().Add(replyLimit)), send(conn, o), receive(bufio.NewReader(conn), &r))
		mu.Lock()
		defer mu.Unlock()
		clients = append(clients, r.Clients...)
		if err != nil {
			silent++
		}
	})
	slices.SortFunc(clients, func(a, b gateway.ClientStatus) int { return a.Since.Compare(b.Since) })
	return clients, silent
}

// Running asks every gateway of a home for its clients, oldest first. Silent counts those that did not answer.
func Running(home string) (clients []gateway.ClientStatus, silent int) {
	return broadcast(home, order{})
}

// Restart is Running, after each gateway has begun to start an upstream anew, if it had started it.
func Restart(home, upstream string) (clients []gateway.ClientStatus, silent int) {
	return broadcast(home, order{Stop: upstream, Restart: true})
}

// Stop has each gateway end an upstream's process, and reports whether any had one.
func Stop(home, upstream string) (wasRunning bool) {
	clients, _ := Running(home)
	for _, client := range clients {
		for _, status := range client.Upstreams {
			wasRunning = wasRunning || status.ID == upstream && status.State != pool.Stopped
		}
	}
	if wasRunning {
		broadcast(home, order{Stop: upstream})
	}
	return wasRunning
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

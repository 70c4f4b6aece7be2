// Package link joins the gateways of one home to its desktop app, over a socket
// or pipe that only their user can open.
//
// The first line on a connection says what it is for. A gateway keeps one open
// for its reports, and opens another for each approval, which it withdraws by
// hanging up. An answer only ever travels from the app.
//
// Orders go the other way, to a socket of each gateway's own, so that the command
// line can send them while no app runs.
package link

import (
	"bufio"
	"io"
	"net"

	"toolfunnel/gateway"
	"toolfunnel/gateway/gate"
	"toolfunnel/internal/rawjson"
	"toolfunnel/internal/socket"
)

// greeting opens a connection. One of its fields is set.
type greeting struct {
	Reports  bool           `json:"reports,omitzero"`
	Approval *gate.Approval `json:"approval,omitzero"`
	Show     bool           `json:"show,omitzero"`
}

// report is what has happened in a gateway since its last one.
type report struct {
	Clients []gateway.ClientStatus `json:"clients,omitzero"` // nil if they are as before
	Calls   []gate.Record          `json:"calls,omitzero"`
	// Last asks the app to hang up. On Windows, what is written on a pipe that is closed at once can be lost.
	Last bool `json:"last,omitzero"`
}

// order is what the app or the command line asks of a gateway. Each is answered with its clients:
// as they were before a stop, and as they are after a restart.
type order struct {
	Stop    string `json:"stop,omitzero"` // an upstream
	Restart bool   `json:"restart,omitzero"`
}

type verdict struct {
	Answer gate.Answer `json:"answer"`
}

func send(w io.Writer, message any) error {
	_, err := w.Write(append(rawjson.Marshal(message), '\n'))
	return err
}

func receive(r *bufio.Reader, message any) error {
	line, err := r.ReadBytes('\n')
	if err != nil {
		return err
	}
	return rawjson.Unmarshal(line, message)
}

// hungUp is closed when the other end, which has nothing more to say, has gone.
func hungUp(r io.Reader) <-chan struct{} {
	gone := make(chan struct{})
	go func() {
		_, _ = r.Read(make([]byte, 1)) // whatever comes, it is no message
		close(gone)
	}()
	return gone
}

func dial(home, name string) (net.Conn, error) { return socket.Dial(socket.Address(home, name)) }

package sandbox

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
)

// A child has no UDP, which needs no connection and so cannot be supervised. It is told to ask for names over TCP,
// at an address that the supervisor leads to our own name server.
const (
	resolverFile     = "/etc/resolv.conf"
	resolverSettings = "nameserver 127.0.0.53\noptions use-vc\n"
	answerSeconds    = 30
)

func resolverAddress() netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 53}), 53)
}

// startResolver returns the port of the sandbox's name server, which starts with the first lookup.
func (g *networkGuard) startResolver() (port int, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.resolver == nil {
		listener, err := net.Listen("tcp4", "127.0.0.1:0")
		if err != nil {
			return 0, err
		}
		g.resolver = listener
		context.AfterFunc(g.ctx, func() { listener.Close() })
		go g.acceptQueries(listener)
	}
	return g.resolver.Addr().(*net.TCPAddr).Port, nil
}

func (g *networkGuard) acceptQueries(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go g.answerQueries(conn)
	}
}

func (g *networkGuard) answerQueries(conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(g.ctx, func() { conn.Close() })()
	for {
		var length uint16
		var query dnsmessage.Message
		if binary.Read(conn, binary.BigEndian, &length) != nil {
			return
		}
		data, _ := io.ReadAll(io.LimitReader(conn, int64(length))) // half a query does not unpack
		if query.Unpack(data) != nil || len(query.Questions) != 1 {
			return
		}
		answer, err := g.answer(query).Pack()
		if err == nil {
			_, err = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(answer))), answer...))
		}
		if err != nil {
			return
		}
	}
}

func (g *networkGuard) answer(query dnsmessage.Message) *dnsmessage.Message {
	question := query.Questions[0]
	answer := &dnsmessage.Message{
		Header:    dnsmessage.Header{ID: query.ID, Response: true, RecursionDesired: true, RecursionAvailable: true},
		Questions: query.Questions,
	}
	name := strings.ToLower(strings.TrimSuffix(question.Name.String(), "."))
	if !g.policy.Network.Resolves(name) {
		if question.Type != dnsmessage.TypePTR {
			g.reporter.note(Connect, name)
		}
		answer.RCode = dnsmessage.RCodeNameError
		return answer
	}
	records, err := g.records(question.Type, name)
	if failure, isDNS := errors.AsType[*net.DNSError](err); isDNS && !failure.IsNotFound {
		answer.RCode = dnsmessage.RCodeServerFailure
	}
	for _, record := range records {
		header := dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: answerSeconds}
		answer.Answers = append(answer.Answers, dnsmessage.Resource{Header: header, Body: record})
	}
	return answer
}

// records has addresses, and the two kinds by which database drivers find their servers.
func (g *networkGuard) records(kind dnsmessage.Type, name string) (records []dnsmessage.ResourceBody, err error) {
	switch kind {
	case dnsmessage.TypeA:
		addresses, err := g.lookUp("ip4", name)
		for _, address := range addresses {
			records = append(records, &dnsmessage.AResource{A: address.As4()})
		}
		return records, err
	case dnsmessage.TypeAAAA:
		addresses, err := g.lookUp("ip6", name)
		for _, address := range addresses {
			records = append(records, &dnsmessage.AAAAResource{AAAA: address.As16()})
		}
		return records, err
	case dnsmessage.TypeSRV:
		_, services, err := net.DefaultResolver.LookupSRV(g.ctx, "", "", name)
		for _, s := range services {
			target, _ := dnsmessage.NewName(s.Target) // it has come in a message, so it fits in one
			records = append(records,
				&dnsmessage.SRVResource{Priority: s.Priority, Weight: s.Weight, Port: s.Port, Target: target})
		}
		return records, err
	case dnsmessage.TypeTXT:
		texts, err := net.DefaultResolver.LookupTXT(g.ctx, name)
		for _, text := range texts {
			record := new(dnsmessage.TXTResource)
			for part := range slices.Chunk([]byte(text), 255) {
				record.TXT = append(record.TXT, string(part))
			}
			records = append(records, record)
		}
		return records, err
	}
	return nil, nil
}

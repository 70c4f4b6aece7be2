package server

import (
	"context"
	"sync"

	"toolfunnel/internal/rawjson"
	"toolfunnel/mcp"
)

// batch is the answers to a JSON-RPC batch, which revision 2025-03-26 obliges a server to take.
type batch []*mcp.Message

// AppendTo encodes the batch as one array.
func (b batch) AppendTo(dst []byte) []byte {
	separator := byte('[')
	for _, m := range b {
		dst = m.AppendTo(append(dst, separator))
		separator = ','
	}
	return append(dst, ']')
}

// Size is about the length of the encoded batch.
func (b batch) Size() (size int) {
	for _, m := range b {
		size += m.Size()
	}
	return size
}

// splitBatch returns the messages of a batch, or nil if data is not one, or a longer one than mcp.MaxBatch.
func splitBatch(data []byte) []rawjson.Value {
	items, _ := rawjson.ItemsUpTo(data, mcp.MaxBatch) // parsing it as one message then gives the error
	return items
}

// receiveBatch is receive for a batch. Responses are not sent to out, but given together to done.
func (s *Session) receiveBatch(ctx context.Context, items []rawjson.Value, out mcp.Sender, done func(batch)) {
	collector := &batchCollector{out: out, open: len(items), done: done}
	for _, item := range items {
		s.receiveData(ctx, item, collector, collector.finishOne)
	}
}

type batchCollector struct {
	out  mcp.Sender
	done func(batch)

	mu        sync.Mutex
	open      int
	responses batch
}

func (c *batchCollector) Send(m *mcp.Message) error {
	if m.Method != "" {
		return c.out.Send(m)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.responses = append(c.responses, m)
	return nil
}

func (c *batchCollector) finishOne() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open--
	if c.open == 0 {
		c.done(c.responses)
	}
}

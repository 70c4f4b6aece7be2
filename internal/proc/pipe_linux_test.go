package proc

import (
	"bytes"
	"io"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAPipeGrowsOnlyForAMessageThatFillsIt(t *testing.T) {
	for _, c := range []struct{ message, capacity int }{
		{100, leastPipeBytes}, {leastPipeBytes - 1, leastPipeBytes}, {leastPipeBytes, 256 << 10}, {5 << 20, mostPipeBytes},
	} {
		for _, end := range []string{"reading", "writing"} {
			source, sink, err := os.Pipe()
			if err != nil {
				t.Fatal(err)
			}
			in, out := io.Reader(source), io.Writer(NewPipe(sink))
			if end == "reading" {
				in = NewPipe(source)
				out = sink
			}
			sent := bytes.Repeat([]byte("x"), c.message)
			go func() { _, _ = out.Write(sent) }()
			got := make([]byte, c.message)
			if _, err := io.ReadFull(in, got); err != nil || !bytes.Equal(got, sent) {
				t.Fatalf("%d bytes arrived changed: %v", c.message, err)
			}
			capacity, err := unix.FcntlInt(source.Fd(), unix.F_GETPIPE_SZ, 0)
			if err != nil || capacity != c.capacity {
				t.Errorf("after %s %d bytes it holds %d (%v), want %d", end, c.message, capacity, err, c.capacity)
			}
			source.Close()
			sink.Close()
		}
	}
}

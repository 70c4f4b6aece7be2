package upstream

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"strconv"
	"time"

	"toolfunnel/mcp"
)

const (
	defaultRetry = time.Second
	minRetry     = 50 * time.Millisecond
)

// cursor is where a stream of server-sent events has got to. It outlasts a connection.
type cursor struct {
	lastID string
	retry  time.Duration
}

// eventReader parses server-sent events, as the HTML standard defines them.
type eventReader struct {
	*cursor
	lines    *bufio.Scanner
	searched int  // bytes of the unfinished line that hold no line end
	afterCR  bool // a line feed that comes next belongs to the last line
}

func newEventReader(body io.Reader, at *cursor) *eventReader {
	r := &eventReader{cursor: at, lines: bufio.NewScanner(body)}
	r.lines.Buffer(nil, mcp.MaxMessageBytes)
	r.lines.Split(r.splitLine)
	return r
}

func (r *eventReader) splitLine(data []byte, _ bool) (advance int, line []byte, err error) {
	start := 0
	if r.afterCR && len(data) > 0 && data[0] == '\n' {
		start = 1
	}
	from := max(start, r.searched)
	rest, _, lineFeed := bytes.Cut(data[from:], []byte{'\n'})
	rest, _, carriageReturn := bytes.Cut(rest, []byte{'\r'})
	if !lineFeed && !carriageReturn {
		r.searched = len(data)
		return 0, nil, nil
	}
	end := from + len(rest)
	r.searched = 0
	r.afterCR = carriageReturn
	return end + 1, data[start:end], nil
}

// next returns the next event that has data, which the caller then owns.
func (r *eventReader) next() (kind string, data []byte, err error) {
	id := r.lastID
	for r.lines.Scan() {
		line := bytes.TrimPrefix(r.lines.Bytes(), []byte("\uFEFF"))
		if len(line) == 0 {
			r.lastID = id
			if len(data) > 0 {
				return kind, data, nil
			}
			kind = ""
			continue
		}
		field, value, _ := bytes.Cut(line, []byte{':'})
		value = bytes.TrimPrefix(value, []byte{' '})
		switch string(field) {
		case "data":
			if len(data) > 0 {
				data = append(data, '\n')
			}
			data = append(data, value...)
			if len(data) > mcp.MaxMessageBytes {
				return "", nil, mcp.ErrTooLarge
			}
		case "event":
			kind = string(value)
		case "id":
			id = string(value)
		case "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 31); err == nil {
				r.retry = max(minRetry, time.Duration(ms)*time.Millisecond)
			}
		}
	}
	if errors.Is(r.lines.Err(), bufio.ErrTooLong) {
		return "", nil, mcp.ErrTooLarge
	}
	return "", nil, cmp.Or(r.lines.Err(), io.EOF)
}

package proc

import "os"

// Linux gives a pipe the least of these, and lets anyone raise it to the most.
const (
	leastPipeBytes = 64 << 10
	mostPipeBytes  = 1 << 20
)

// Pipe is our end of a pipe, which grows when a message fills it. Each time that a full pipe makes
// its two ends take turns, both must be woken. It starts small because a user's pipes share a quota.
// One goroutine may read or write it.
type Pipe struct {
	file     *os.File
	capacity int
}

// NewPipe takes file over. If it is no pipe, it stays as it is.
func NewPipe(file *os.File) *Pipe { return &Pipe{file: file, capacity: leastPipeBytes} }

func (p *Pipe) Read(data []byte) (int, error) {
	count, err := p.file.Read(data)
	p.fit(count)
	return count, err
}

func (p *Pipe) Write(data []byte) (int, error) {
	p.fit(len(data))
	return p.file.Write(data)
}

// Close may be called during a Read or a Write.
func (p *Pipe) Close() error { return p.file.Close() }

func (p *Pipe) fit(size int) {
	if size >= p.capacity && p.capacity < mostPipeBytes {
		p.capacity = min(4*size, mostPipeBytes)
		resizePipe(p.file, p.capacity)
	}
}

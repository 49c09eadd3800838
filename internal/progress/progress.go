// Package progress prints what a run is doing, a line at a time, so that it reads the same in a terminal and in CI.
package progress

import (
	"fmt"
	"io"
	"sync"
	"time"
)

const heartbeat = 30 * time.Second

// Log prefixes each line with the time since the run started. It is safe for concurrent use.
type Log struct {
	mu      sync.Mutex
	out     io.Writer
	Started time.Time
}

// New returns a log for a run that started at the given time.
func New(out io.Writer, started time.Time) *Log { return &Log{out: out, Started: started} }

// Printf prints one line.
func (l *Log) Printf(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	elapsed := int(time.Since(l.Started).Seconds())
	_, _ = fmt.Fprintf(l.out, "[%2d:%02d] %s\n", elapsed/60, elapsed%60, fmt.Sprintf(format, args...))
}

// During announces a piece of work, and repeats that it goes on for as long as it does.
func (l *Log) During(what string, work func() error) error {
	l.Printf("%s", what)
	done := make(chan error, 1)
	go func() { done <- work() }()
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for {
		select {
		case err := <-done:
			return err
		case <-ticker.C:
			l.Printf("still %s", what)
		}
	}
}

// Write passes on the lines of another process's log.
func (l *Log) Write(lines []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = l.out.Write(lines)
	return len(lines), nil
}

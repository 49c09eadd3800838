package embedded

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/rpc"
	"os"
	"sync"
	"time"

	"github.com/trueweight/trueweight/suites/framework/target"
	"github.com/trueweight/trueweight/suites/outcome"
)

// Control implements cluster.Control, from any process on the host.
type Control struct {
	// Sandbox is that of cluster.Running.
	Sandbox string

	mu     sync.Mutex
	deaths []outcome.Disturbance
}

// Interrupt implements target.Faults.
func (c *Control) Interrupt(ctx context.Context, component target.Component) error {
	return c.call(ctx, "Interrupt", component, nil)
}

// Restore implements target.Faults.
func (c *Control) Restore(ctx context.Context, component target.Component) error {
	return c.call(ctx, "Restore", component, nil)
}

// PluginMemory implements target.Faults.
func (c *Control) PluginMemory(ctx context.Context) (bytes int64, err error) {
	err = c.call(ctx, "PluginMemory", target.Plugin, &bytes)
	return bytes, err
}

func (c *Control) call(ctx context.Context, method string, component target.Component, reply *int64) error {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", c.Sandbox+faultsSocket)
	if err != nil {
		return fmt.Errorf("reach the embedded cluster: %w", err)
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	return rpc.NewClient(conn).Call("faults."+method, component, cmp.Or(reply, new(int64)))
}

// Deaths implements cluster.Control. Nothing restarts a process, so only the first matters. Its time is when it was
// first found, so call this often.
func (c *Control) Deaths(context.Context) []outcome.Disturbance {
	c.mu.Lock()
	defer c.mu.Unlock()
	cause, _ := os.ReadFile(c.Sandbox + deathFile)
	if _, err := os.Stat(c.Sandbox + root); err != nil {
		cause = []byte("the embedded cluster's sandbox ended")
	}
	if c.deaths == nil && len(cause) > 0 {
		c.deaths = []outcome.Disturbance{outcome.Death(string(cause), time.Now())}
	}
	return c.deaths
}

// CollectLogs implements cluster.Control.
func (c *Control) CollectLogs(_ context.Context, dir string) error {
	return os.CopyFS(dir, os.DirFS(c.Sandbox+logDir))
}

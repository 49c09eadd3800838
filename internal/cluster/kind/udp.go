package kind

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/trueweight/trueweight/suites/framework/target"
)

// checkUDP finds a port mapping that carries no datagrams, as some virtual machines have. Nothing listens on the node
// yet, so its kernel counts each one that arrives as sent to no port.
func (c *Cluster) checkUDP(ctx context.Context) error {
	listener, serves := c.node.Target.Listeners[target.UDP]
	if !serves {
		return nil
	}
	count := func() (string, error) {
		return c.node.run(ctx, nil, "awk", `$1 == "Udp:" { n = $3 } END { print n }`, "/proc/net/snmp")
	}
	before, err := count()
	if err != nil {
		return fmt.Errorf("count the node's datagrams: %w", err)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "udp", listener.Address)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	for range 20 {
		_, _ = conn.Write([]byte{0}) // An earlier one may have been refused.
		if now, err := count(); err != nil || now != before {
			return err
		}
		time.Sleep(250 * time.Millisecond)
	}
	listener.Unreachable = c.engine.Name + "'s port mapping carries no UDP on this machine"
	c.node.Target.Listeners[target.UDP] = listener
	c.Log.Printf("warning: %s, so no spec will use it", listener.Unreachable)
	return nil
}

// Package remote lets the processes of one run call each other, by JSON-RPC over Unix sockets.
package remote

import (
	"context"
	"fmt"
	"net"
	"net/rpc"
	"net/rpc/jsonrpc"
)

const serviceName = "Service"

// Serve answers calls at a socket path until stop is called. For each connection, open returns an object whose
// methods follow the rules of net/rpc, and a function to call when the connection has ended.
func Serve(ctx context.Context, path string, open func() (service any, closed func())) (stop func(), err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", path)
	if err != nil {
		return nil, fmt.Errorf("open a socket (if its path is too long, set TMPDIR to a shorter one): %w", err)
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			service, closed := open()
			server := rpc.NewServer()
			if err := server.RegisterName(serviceName, service); err != nil {
				panic(err) // The service's type has no method that can be called.
			}
			go func() {
				defer closed()
				// JSON, because gob would turn a pointer to zero seconds into nil.
				server.ServeCodec(jsonrpc.NewServerCodec(conn))
			}()
		}
	}()
	return func() { _ = listener.Close() }, nil
}

// None is the argument or the reply of a method that has none.
type None = struct{}

// Client is a connection to Serve. It is safe for concurrent use.
type Client struct{ rpc *rpc.Client }

// Dial connects to a socket path.
func Dial(ctx context.Context, path string) (*Client, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err != nil {
		return nil, err
	}
	return &Client{jsonrpc.NewClient(conn)}, nil
}

// Close ends the connection.
func (c *Client) Close() { _ = c.rpc.Close() }

// Call calls a method, and gives up when the context ends.
func Call[Reply any](ctx context.Context, c *Client, method string, argument any) (Reply, error) {
	var reply, none Reply
	select {
	case call := <-c.rpc.Go(serviceName+"."+method, argument, &reply, nil).Done:
		return reply, call.Error
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// Tell is Call for a method with no reply.
func Tell(ctx context.Context, c *Client, method string, argument any) error {
	_, err := Call[None](ctx, c, method, argument)
	return err
}

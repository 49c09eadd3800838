package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// A socket belongs to the network in which it was made, whichever process holds it. So a process on the host can
// reach into the sandbox by borrowing sockets from a process inside. It then connects them itself: no proxy stands in
// the way of the traffic that is judged, and a debugger can run the process like any other.

// socketTypes is indexed by the one byte of a request.
var socketTypes = []struct {
	network      string
	domain, kind int
}{
	{"tcp4", unix.AF_INET, unix.SOCK_STREAM}, {"udp4", unix.AF_INET, unix.SOCK_DGRAM},
	{"tcp6", unix.AF_INET6, unix.SOCK_STREAM}, {"udp6", unix.AF_INET6, unix.SOCK_DGRAM},
}

// LendSockets hands a new socket of this process's network to each caller of a SandboxDialer, until it is closed.
func LendSockets(path string) (io.Closer, error) {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			conn, err := listener.AcceptUnix()
			if err != nil {
				return
			}
			go lend(conn)
		}
	}()
	return listener, nil
}

// lend reports no error, since the borrower finds that it got no socket.
func lend(conn *net.UnixConn) {
	defer func() { _ = conn.Close() }()
	request := make([]byte, 1)
	if _, err := conn.Read(request); err != nil || int(request[0]) >= len(socketTypes) {
		return
	}
	wanted := socketTypes[request[0]]
	socket, err := unix.Socket(wanted.domain, wanted.kind|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer func() { _ = unix.Close(socket) }()
	_, _, _ = conn.WriteMsgUnix(request, unix.UnixRights(socket), nil)
}

// SandboxDialer returns a dialer for the network of the process that lends sockets at the path.
func SandboxDialer(path string) net.Dialer {
	// Go calls this with a socket that it has made and not yet used, and the borrowed one takes its place.
	return net.Dialer{ControlContext: func(ctx context.Context, network, _ string, own syscall.RawConn) error {
		socket, err := borrow(ctx, path, network)
		if err != nil {
			return fmt.Errorf("reach the embedded cluster's network: %w", err)
		}
		defer func() { _ = unix.Close(socket) }()
		controlErr := own.Control(func(fd uintptr) { err = unix.Dup3(socket, int(fd), unix.O_CLOEXEC) })
		return errors.Join(controlErr, err)
	}}
}

func borrow(ctx context.Context, path, network string) (int, error) {
	request := []byte{0}
	for socketTypes[request[0]].network != network {
		if request[0]++; int(request[0]) == len(socketTypes) {
			return 0, net.UnknownNetworkError(network)
		}
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err != nil {
		return 0, err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if _, err := conn.Write(request); err != nil {
		return 0, err
	}
	const fdSize = 4
	control := make([]byte, unix.CmsgSpace(fdSize))
	_, n, _, _, err := conn.(*net.UnixConn).ReadMsgUnix(request, control)
	if err != nil {
		return 0, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:n])
	if err != nil || len(messages) != 1 {
		return 0, errors.Join(errors.New("it sent no socket"), err)
	}
	sockets, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return 0, err
	}
	return sockets[0], nil
}

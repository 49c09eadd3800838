package backend

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

// Drain is how long a Pod goes on serving after SIGTERM. It must outlast the slowest gateway's delay in
// dropping an endpoint, which is 3 s on an idle machine.
const Drain = 10 * time.Second

// Config describes one backend.
type Config struct {
	// Identity is the part of every answer that names the pod.
	Identity Answer
	// IP is the only address bound, since the embedded cluster's Pods share one network.
	IP netip.Addr
	// Ports that are zero are chosen by the system.
	Ports      Ports
	NeverReady bool
	Drain      time.Duration
}

// Server is a running backend.
type Server struct {
	// Ports are the ports that were bound.
	Ports Ports

	config  Config
	unready atomic.Bool
	closers []io.Closer

	mu     sync.Mutex
	counts map[string]int
}

// Start binds every port and serves on it.
func Start(config Config) (*Server, error) {
	s := &Server{Ports: config.Ports, config: config, counts: map[string]int{}}
	s.unready.Store(config.NeverReady)
	secure, err := selfSigned()
	if err != nil {
		return nil, err
	}

	var loops []func()
	listen := func(port *int32, serve func(net.Listener)) error {
		listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(config.IP, uint16(*port))))
		if err != nil {
			return err
		}
		*port = int32(listener.Addr().(*net.TCPAddr).Port)
		s.closers = append(s.closers, listener)
		loops = append(loops, func() { serve(listener) })
		return nil
	}
	packets, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(config.IP, uint16(s.Ports.UDP))))
	if err != nil {
		return nil, fmt.Errorf("bind %s: %w", config.IP, err)
	}
	s.Ports.UDP = int32(packets.LocalAddr().(*net.UDPAddr).Port)
	s.closers = append(s.closers, packets)
	err = errors.Join(
		listen(&s.Ports.HTTP, s.webServer(false)),
		listen(&s.Ports.Marked, s.webServer(true)),
		listen(&s.Ports.GRPC, s.webServer(false)),
		listen(&s.Ports.TCP, s.serveStreams),
		listen(&s.Ports.TLS, func(l net.Listener) { s.serveStreams(tls.NewListener(l, secure)) }),
	)
	if err != nil {
		s.close()
		return nil, fmt.Errorf("bind %s: %w", config.IP, err)
	}
	go s.servePackets(packets)
	for _, loop := range loops {
		go loop()
	}
	return s, nil
}

// Wait serves until the context ends and then for the drain time, while gateways learn that the pod is going.
func (s *Server) Wait(ctx context.Context) {
	<-ctx.Done()
	time.Sleep(s.config.Drain)
	s.close()
}

func (s *Server) close() {
	for _, closer := range s.closers {
		_ = closer.Close()
	}
}

func (s *Server) webServer(marked bool) func(net.Listener) {
	server := &http.Server{
		Handler:   http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.serveWeb(w, r, marked) }),
		Protocols: new(http.Protocols),
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	s.closers = append(s.closers, server)
	return func(l net.Listener) { _ = server.Serve(l) }
}

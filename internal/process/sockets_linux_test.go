package process

import (
	"net"
	"path/filepath"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
)

func TestDialerUsesOnlyBorrowedSockets(t *testing.T) {
	g, path := NewWithT(t), filepath.Join(t.TempDir(), "s")
	lender, err := LendSockets(path)
	g.Expect(err).NotTo(HaveOccurred())
	server, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	g.Expect(err).NotTo(HaveOccurred())
	defer func() { _ = server.Close() }()
	closed, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(closed.Close()).To(Succeed())
	dialer := SandboxDialer(path)

	conn, err := dialer.DialContext(t.Context(), "udp", server.LocalAddr().String())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(conn.Write([]byte("hello"))).To(Equal(5))
	g.Expect(server.Read(make([]byte, 9))).To(Equal(5))
	g.Expect(conn.Close()).To(Succeed())
	g.Expect(dialer.DialContext(t.Context(), "tcp", closed.Addr().String())).Error().To(MatchError(syscall.ECONNREFUSED))

	// With the cluster gone, the same address on the host must not get its traffic.
	g.Expect(lender.Close()).To(Succeed())
	g.Expect(dialer.DialContext(t.Context(), "udp", server.LocalAddr().String())).Error().To(MatchError(ContainSubstring("embedded cluster's network")))
}

package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
)

func TestMain(m *testing.M) {
	if os.Getenv("ACT_AS_TRUEWEIGHT") != "" {
		Main()
	}
	m.Run()
}

func TestASignalEndsACommandThatWaitsForInput(t *testing.T) {
	g, pipe := NewWithT(t), filepath.Join(t.TempDir(), "pipe")
	g.Expect(syscall.Mkfifo(pipe, 0o600)).To(Succeed())
	for i, command := range []string{"doctor -f", "rehearse -f", "matrix validate --matrix", "gate --matrix", "report --matrix", "run --matrix"} {
		cmd := exec.CommandContext(t.Context(), os.Args[0], append(strings.Fields(command), pipe)...)
		cmd.Env = append(os.Environ(), "ACT_AS_TRUEWEIGHT=1")
		g.Expect(cmd.Start()).To(Succeed())
		// This returns once the command has opened the other end.
		writer, err := os.OpenFile(pipe, os.O_WRONLY, 0)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(cmd.Process.Signal([]os.Signal{os.Interrupt, syscall.SIGTERM}[i%2])).To(Succeed())
		g.Expect(cmd.Wait()).To(MatchError("exit status 3"), command)
		g.Expect(writer.Close()).To(Succeed())
	}
}

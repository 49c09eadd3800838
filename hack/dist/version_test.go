package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/files"
	"github.com/trueweight/trueweight/internal/process"
)

func TestTheVersionFollowsTheTagAndItsSourceHashDoesNot(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	script, err := os.ReadFile("../plugin-version")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(files.Write(filepath.Join(dir, "hack", "plugin-version"), script)).To(Succeed())
	after := func(commands string) (version, source string) {
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", commands+`
			git add -A; git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit --quiet --allow-empty --message change
			sh hack/plugin-version`)
		cmd.Dir = dir
		output, err := process.Output(cmd)
		g.Expect(err).NotTo(HaveOccurred())
		version, source, _ = strings.Cut(strings.TrimSpace(string(output)), "+source.")
		g.Expect(source).To(MatchRegexp(`^[0-9a-f]{16}$`))
		return version, source
	}
	version, first := after(`git init --quiet; mkdir -p cmd/gatewayapi-plugin; echo 'module example.com/m' >go.mod; echo 'package main' >cmd/gatewayapi-plugin/main.go`)
	g.Expect(version).To(HavePrefix("v0.0.0-"))
	for _, tag := range []string{"v1.0.0-rc1", "v1.0.0"} {
		version, source := after("git tag " + tag)
		g.Expect([]string{version, source}).To(Equal([]string{tag, first}))
	}
	_, source := after(`echo '// For the harness.' >>go.mod; touch cmd/gatewayapi-plugin/main.go.orig cmd/gatewayapi-plugin/.keep`)
	g.Expect(source).To(Equal(first))
	_, source = after(`echo 'var changed bool' >>cmd/gatewayapi-plugin/main.go`)
	g.Expect(source).NotTo(Equal(first))
}

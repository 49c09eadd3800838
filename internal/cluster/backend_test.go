package cluster

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"io"
	"log"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/fixtures"
)

func TestArchivedAndPushedImagesRunTheProgramAsAnOrdinaryUser(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	g := NewWithT(t)
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	program := fixtures.ELF(t, elf.EM_AARCH64, elf.PT_LOAD)
	backend, err := NewBackendImage(strings.TrimPrefix(server.URL, "http://")+"/backend:v1", fixtures.WriteProgram(t, t.TempDir(), "any-name", program), "arm64")
	g.Expect(err).NotTo(HaveOccurred())

	g.Expect(backend.Push(t.Context())).To(Succeed())
	pushed, err := remote.Image(backend.tag)
	g.Expect(err).NotTo(HaveOccurred())
	archive, err := backend.Archive()
	g.Expect(err).NotTo(HaveOccurred())
	archived, err := tarball.Image(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive)), nil }, &backend.tag)
	g.Expect(err).NotTo(HaveOccurred())

	for _, image := range []v1.Image{pushed, archived} {
		g.Expect(validate.Image(image)).To(Succeed())
		config, err := image.ConfigFile()
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(config.Platform().String()).To(Equal("linux/arm64"))
		g.Expect(config.Config.User).To(Equal("65532:65532"))
		content := tar.NewReader(mutate.Extract(image))
		header, err := content.Next()
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(config.Config.Entrypoint).To(Equal([]string{"/" + header.Name}))
		g.Expect(header.Mode).To(BeEquivalentTo(0o755))
		g.Expect(io.ReadAll(content)).To(Equal(program))
	}
}

func TestNewRefusesWhatCannotRun(t *testing.T) {
	t.Parallel()
	binary := fixtures.WriteProgram(t, t.TempDir(), "trueweight", fixtures.ELF(t, elf.EM_AARCH64, elf.PT_LOAD))
	_, wrongArch := NewBackendImage(BackendImageName, binary, "amd64")
	_, badName := NewBackendImage("Not A Name", binary, "arm64")
	g := NewWithT(t)
	g.Expect(wrongArch).To(MatchError(ContainSubstring("for arm64, not")))
	g.Expect(badName).To(MatchError(ContainSubstring("is not an image name")))
}

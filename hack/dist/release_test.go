package main

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/fixtures"
	"github.com/trueweight/trueweight/internal/progress"
)

// tiny is the header of a binary for the platform, followed by the program's name.
func tiny(t *testing.T, program string, p Platform) []byte {
	t.Helper()
	var header []byte
	switch p.OS {
	case "linux":
		header = fixtures.ELF(t, map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[p.Arch], elf.PT_LOAD)
	case "darwin":
		cpu := map[string]macho.Cpu{"amd64": macho.CpuAmd64, "arm64": macho.CpuArm64}[p.Arch]
		header, _ = binary.Append(nil, binary.LittleEndian, macho.FileHeader{Magic: macho.Magic64, Cpu: cpu})
	case "windows":
		header, _ = binary.Append(nil, binary.LittleEndian, pe.FileHeader{Machine: pe.IMAGE_FILE_MACHINE_AMD64})
	}
	return fmt.Appendf(header, "%100s", program)
}

func newDist(t *testing.T, platforms, base string) Dist {
	t.Helper()
	parsed, err := ParsePlatforms(platforms)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return Dist{
		Source: "../..", Out: t.TempDir(), Platforms: parsed, Base: base, Log: progress.New(io.Discard, time.Now()),
		Compile: func(_ context.Context, _, program string, p Platform, out string) error {
			return os.WriteFile(out, tiny(t, program, p), 0o600)
		},
	}
}

func untar(t *testing.T, archive string) string {
	t.Helper()
	dir := t.TempDir()
	NewWithT(t).Expect(exec.CommandContext(t.Context(), "tar", "-xpf", archive, "-C", dir).CombinedOutput()).To(BeEmpty())
	return dir
}

// images returns the images of the archive in Out, after checking them against the OCI rules.
func images(t *testing.T, d Dist) []v1.Image {
	t.Helper()
	g := NewWithT(t)
	archive, err := layout.ImageIndexFromPath(untar(t, filepath.Join(d.Out, imageFile)))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(validate.Index(archive)).To(Succeed())
	all := func(v1.Descriptor) bool { return true }
	indexes, err := partial.FindIndexes(archive, all)
	g.Expect(indexes, err).To(HaveLen(1))
	found, err := partial.FindImages(indexes[0], all)
	g.Expect(err).NotTo(HaveOccurred())
	return found
}

// unpack returns a directory with the image's files.
func unpack(t *testing.T, image v1.Image) string {
	t.Helper()
	flat, err := io.ReadAll(mutate.Extract(image))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return untar(t, fixtures.WriteProgram(t, t.TempDir(), "root.tar", flat))
}

func TestAssets(t *testing.T) {
	g := NewWithT(t)
	var shells []string
	for _, arch := range []string{"arm64", "amd64"} {
		shells = append(shells, fixtures.WriteProgram(t, t.TempDir(), "busybox", tiny(t, "busybox", Platform{"linux", arch})))
	}
	d := newDist(t, AllPlatforms, strings.Join(shells, ","))
	g.Expect(d.Make(t.Context())).To(Succeed())
	var sums string
	for _, name := range strings.Fields(`gatewayapi-plugin-darwin-amd64 gatewayapi-plugin-darwin-arm64 gatewayapi-plugin-image.tar
		gatewayapi-plugin-linux-amd64 gatewayapi-plugin-linux-arm64 gatewayapi-plugin-windows-amd64.exe
		trueweight-darwin-amd64.tar.gz trueweight-darwin-arm64.tar.gz trueweight-linux-amd64.tar.gz trueweight-linux-arm64.tar.gz`) {
		content, err := os.ReadFile(filepath.Join(d.Out, name))
		g.Expect(err).NotTo(HaveOccurred())
		sums += fmt.Sprintf("%x  %s\n", sha256.Sum256(content), name)
	}
	g.Expect(os.ReadFile(filepath.Join(d.Out, "checksums.txt"))).To(BeEquivalentTo(sums))

	mac := filepath.Join(untar(t, filepath.Join(d.Out, "trueweight-darwin-arm64.tar.gz")), "trueweight-darwin-arm64")
	for _, program := range []string{"trueweight", "gatewayapi-plugin"} {
		g.Expect(os.ReadFile(filepath.Join(mac, program))).To(Equal(tiny(t, program, Platform{"darwin", "arm64"})))
		g.Expect(os.ReadFile(filepath.Join(mac, program+"-linux-arm64"))).To(Equal(tiny(t, program, Platform{"linux", "arm64"})))
		g.Expect(os.Stat(filepath.Join(mac, program))).To(HaveField("Mode()", os.FileMode(0o755)))
	}
	built := images(t, d)
	for i, arch := range []string{"amd64", "arm64"} {
		g.Expect(built[i].ConfigFile()).To(And(HaveField("Architecture", arch), HaveField("Config.User", "999")))
		g.Expect(os.ReadFile(filepath.Join(unpack(t, built[i]), "bin/rollouts-plugin-trafficrouter-gatewayapi"))).To(Equal(tiny(t, plugin, Platform{"linux", arch})))
	}

	g.Expect(d.Make(t.Context())).To(Succeed())
	g.Expect(os.ReadFile(filepath.Join(d.Out, "checksums.txt"))).To(BeEquivalentTo(sums), "a second build is the same")

	fixtures.WriteProgram(t, d.Out, "notes", nil)
	d.Platforms, d.Base = d.Platforms[4:], NoImage
	g.Expect(d.Make(t.Context())).To(Succeed())
	g.Expect(os.ReadDir(d.Out)).To(HaveExactElements(
		HaveField("Name()", "checksums.txt"), HaveField("Name()", "gatewayapi-plugin-windows-amd64.exe"), HaveField("Name()", "notes")))
}

func TestABinaryThatIsNotWhatItsNameSaysIsRefused(t *testing.T) {
	for platform, wrong := range map[string][]byte{
		"linux/amd64":   fixtures.ELF(t, elf.EM_X86_64, elf.PT_INTERP),
		"linux/arm64":   tiny(t, plugin, Platform{"linux", "amd64"}),
		"darwin/arm64":  tiny(t, plugin, Platform{"darwin", "amd64"}),
		"windows/amd64": tiny(t, plugin, Platform{"linux", "amd64"}),
	} {
		g := NewWithT(t)
		d := newDist(t, platform, NoImage)
		d.Compile = func(_ context.Context, _, _ string, _ Platform, out string) error {
			return os.WriteFile(out, wrong, 0o600)
		}
		g.Expect(d.Make(t.Context())).To(MatchError(ContainSubstring(d.Platforms[0].asset(plugin) + " is ")))
		g.Expect(os.ReadDir(d.Out)).To(BeEmpty())
	}
	NewWithT(t).Expect(ParsePlatforms("linux/amd64,plan9/arm")).Error().To(MatchError(ContainSubstring(`unknown platform "plan9/arm"`)))
}

func TestBaseFromARegistry(t *testing.T) {
	g := NewWithT(t)
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	push := func(repository string, members ...member) string {
		image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
			OS: "linux", Architecture: "amd64", RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{Entrypoint: []string{"/init"}},
		})
		g.Expect(err).NotTo(HaveOccurred())
		image, err = withLayer(image, members...)
		g.Expect(err).NotTo(HaveOccurred())
		tag, err := name.NewTag(server.Listener.Addr().String() + "/" + repository)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(remote.Write(tag, image)).To(Succeed())
		return tag.String()
	}
	linked := push("linked", member{Header: tar.Header{Name: "bin", Typeflag: tar.TypeSymlink, Linkname: "usr/bin"}},
		file("usr/bin/sh", 0o755, nil), file("usr/bin/cp", 0o755, nil))
	d := newDist(t, "linux/amd64", linked)
	g.Expect(d.Make(t.Context())).To(Succeed())
	image := images(t, d)[0]
	g.Expect(image.ConfigFile()).To(HaveField("Config.Entrypoint", BeEmpty()))
	g.Expect(os.ReadDir(filepath.Join(unpack(t, image), "bin"))).To(HaveLen(3))

	g.Expect(newDist(t, "linux/arm64", linked).Make(t.Context())).To(MatchError(ContainSubstring("it is only for amd64")))
	g.Expect(newDist(t, "linux/amd64", push("distroless", file("etc/passwd", 0o644, nil))).Make(t.Context())).
		To(MatchError(ContainSubstring("it lacks /bin/sh or cp")))
}

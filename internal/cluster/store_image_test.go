package cluster

import (
	"archive/tar"
	"bytes"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/fixtures"
	"github.com/trueweight/trueweight/providers"
)

// layer is a tar archive of "NAME=CONTENT" files, "NAME->TARGET" symbolic links and "NAME=>TARGET" hard links.
func layer(t *testing.T, entries ...string) []byte {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, entry := range entries {
		header, text := tar.Header{Mode: 0o4755}, ""
		if name, target, ok := strings.Cut(entry, "->"); ok {
			header.Typeflag, header.Name, header.Linkname = tar.TypeSymlink, name, target
		} else if name, target, ok := strings.Cut(entry, "=>"); ok {
			header.Typeflag, header.Name, header.Linkname = tar.TypeLink, name, target
		} else {
			header.Name, text, _ = strings.Cut(entry, "=")
			header.Size = int64(len(text))
		}
		NewWithT(t).Expect(writer.WriteHeader(&header)).To(Succeed())
		_, _ = io.WriteString(writer, text)
	}
	NewWithT(t).Expect(writer.Close()).To(Succeed())
	return archive.Bytes()
}

// published returns a registry that holds an image of the layers, and a program that is in it or else comes from a source.
func published(t *testing.T, arch string, layers ...[]byte) (*fixtures.Registry, providers.Program, v1.Hash) {
	g := NewWithT(t)
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	registry, err := fixtures.StartRegistry(t.Context(), "127.0.0.1:0", t.TempDir(), io.Discard)
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(registry.Close)
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: arch})
	g.Expect(err).NotTo(HaveOccurred())
	for _, files := range layers {
		image, err = mutate.AppendLayers(image, static.NewLayer(files, types.DockerUncompressedLayer))
		g.Expect(err).NotTo(HaveOccurred())
	}
	p := tool(writes("from the source"))
	p.Image = providers.Image{Reference: registry.Address + "/makers/tool:v1.2.3", Executable: "/bin/tool"}
	g.Expect(registry.AddImage(t.Context(), p.Image.Reference, image)).To(Succeed())
	digest, err := image.Digest()
	g.Expect(err).NotTo(HaveOccurred())
	return registry, p, digest
}

func TestAnImageComesBeforeTheSources(t *testing.T) {
	g, store := NewWithT(t), newStore(t)
	registry, p, digest := published(t, runtime.GOARCH,
		layer(t, "bin->/usr/bin", "usr/bin/tool=old", "secret=x"), layer(t, "usr/bin/tool=from the image", ".wh.secret="))
	g.Expect(content(t, store, p)).To(Equal("from the image"))

	registry.Close()
	p.Image.NeedsTree = true
	set, err := store.Get(t.Context(), p)
	g.Expect(err).NotTo(HaveOccurred())
	installed := set[p.Name]
	g.Expect(installed.Source).To(Equal("image " + p.Image.Reference + "@" + digest.String()))
	g.Expect(installed.Caveat).To(BeEmpty())
	g.Expect(installed.Path).To(Equal("/bin/tool"))
	g.Expect(os.Stat(filepath.Join(installed.Root, installed.Path))).To(HaveField("Mode()", fs.FileMode(0o755)))
	g.Expect(filepath.Join(installed.Root, "secret")).NotTo(BeAnExistingFile())
	g.Expect(os.ReadFile(filepath.Join(installed.Root, "etc/hosts"))).To(ContainSubstring("localhost"))
}

func TestTheSourcesStandInForAnImage(t *testing.T) {
	for name, tc := range map[string]struct {
		arch   string
		change func(*Store, *providers.Program)
	}{
		"that is skipped":      {runtime.GOARCH, func(s *Store, _ *providers.Program) { s.SkipMakers = true }},
		"that does not exist":  {runtime.GOARCH, func(_ *Store, p *providers.Program) { p.Image.Reference += "-absent" }},
		"that lacks the file":  {runtime.GOARCH, func(_ *Store, p *providers.Program) { p.Image.Executable = "/other" }},
		"that has another CPU": {"mips", func(*Store, *providers.Program) {}},
	} {
		t.Run(name, func(t *testing.T) {
			store := newStore(t)
			_, p, _ := published(t, tc.arch, layer(t, "bin/tool=from the image"))
			tc.change(store, &p)
			NewWithT(t).Expect(content(t, store, p)).To(Equal("from the source"))
		})
	}
}

// mirrorOf makes the store pull through a proxy below a path, which may change the answers.
func mirrorOf(t *testing.T, store *Store, registry *fixtures.Registry, change func(*http.Response) error) {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: registry.Address})
	proxy.ModifyResponse = change
	server := httptest.NewServer(http.StripPrefix("/team", proxy))
	t.Cleanup(server.Close)
	NewWithT(t).Expect(store.Mirror.Set(server.URL + "/team/")).To(Succeed())
}

func TestAMirrorIsAskedEvenWhenTheMakersAreSkipped(t *testing.T) {
	g, store := NewWithT(t), newStore(t)
	registry, p, _ := published(t, runtime.GOARCH, layer(t, "bin/tool=from the image"))
	p.Image.Reference, store.SkipMakers = "registry.invalid/makers/tool:v1.2.3", true
	mirrorOf(t, store, registry, func(answer *http.Response) error {
		if upstream := answer.Request.URL.Query().Get("ns"); upstream != "registry.invalid" {
			t.Errorf("the mirror was asked for the registry %q", upstream)
		}
		return nil
	})
	g.Expect(store.Get(t.Context(), p)).To(HaveKeyWithValue(p.Name, HaveField("Caveat", MirrorCaveat)))
	g.Expect(content(t, store, p)).To(Equal("from the image"))
	g.Expect(store.Mirror.Set("mirror.example.com")).To(MatchError(ContainSubstring("not a URL")))
}

func TestALayerWithAnotherDigestIsNeverUsed(t *testing.T) {
	store := newStore(t)
	registry, p, _ := published(t, runtime.GOARCH, layer(t, "bin/tool=from the image"))
	mirrorOf(t, store, registry, func(answer *http.Response) error {
		body, err := io.ReadAll(answer.Body)
		answer.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte("from the image"), []byte("from elsewhere"))))
		return err
	})
	NewWithT(t).Expect(content(t, store, p)).To(Equal("from the source"))
}

func TestNothingInAnImageLeadsOutOfItsFolder(t *testing.T) {
	for _, entries := range [][]string{
		{"../outside=changed"},
		{"OUTSIDE=changed"},
		{"link->OUTSIDE"},
		{"link->../outside"},
		{"link->OUTSIDE", "link=changed"},
		{"up->..", "up/outside=changed"},
		{"a/b/root->/", "a/b/root/link->../../outside"},
		{"a/root->..", "link->a/root/../outside"},
		{"link=>../outside"},
		{"link=>OUTSIDE"},
	} {
		g, parent := NewWithT(t), t.TempDir()
		outside, dir := filepath.Join(parent, "outside"), filepath.Join(parent, "root")
		g.Expect(os.WriteFile(outside, []byte("untouched"), 0o600)).To(Succeed())
		for i := range entries {
			entries[i] = strings.ReplaceAll(entries[i], "OUTSIDE", outside)
		}
		_ = unpack(bytes.NewReader(layer(t, entries...)), dir) // Refusing such an image is as good as confining it.
		g.Expect(os.ReadFile(outside)).To(BeEquivalentTo("untouched"), "%v", entries)
		g.Expect(os.ReadDir(parent)).To(HaveLen(2), "%v", entries)
		g.Expect(filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			text, _ := os.ReadFile(path)
			g.Expect(string(text)).NotTo(Equal("untouched"), "%s of %v", path, entries)
			return err
		})).To(Succeed())
	}
}

func TestAnImagePastTheLimitIsRefusedUnread(t *testing.T) {
	var archive bytes.Buffer
	g := NewWithT(t)
	g.Expect(tar.NewWriter(&archive).WriteHeader(&tar.Header{Name: "large", Size: treeLimitGiB<<30 + 1})).To(Succeed())
	g.Expect(unpack(&archive, filepath.Join(t.TempDir(), "root"))).To(MatchError(ContainSubstring("limit of 4 GiB")))
}

func TestSkippingTheMakersLeavesTheirDownloadsUntried(t *testing.T) {
	g := NewWithT(t)
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the makers' host was asked") }))
	defer server.Close()
	t.Setenv(SkipMakersVariable, "1")
	store, err := UserStore(newStore(t).Log)
	g.Expect(err).NotTo(HaveOccurred())
	store.Dir = t.TempDir()
	download := providers.Download{URL: server.URL + "/tool", Checksums: server.URL + "/sums"}
	g.Expect(content(t, store, tool(download))).Error().To(MatchError(ContainSubstring(SkipMakersVariable)))
	g.Expect(content(t, store, tool(download, writes("built")))).To(Equal("built"))

	t.Setenv(SkipMakersVariable, "maybe")
	g.Expect(UserStore(nil)).Error().To(MatchError(ContainSubstring("set it to 1 or 0")))
}

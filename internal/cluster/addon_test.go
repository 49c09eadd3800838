package cluster

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/suites/framework/target"
)

func TestAnAddOnNeedsItsPins(t *testing.T) {
	g := NewWithT(t)
	cell, err := matrix.DefaultCell("")
	g.Expect(err).NotTo(HaveOccurred())
	o := Options{Settings: Settings{Cell: cell, AddOns: slices.Collect(maps.Keys(addOns))}, Provider: matrix.BuiltIn()[0]}
	g.Expect(o.Components(Site{})).To(HaveLen(2 + len(addOns)))

	o.Cell.Systems, o.AddOns = nil, nil
	g.Expect(o.Components(Site{})).To(HaveLen(2), "a matrix with no systems runs every other spec")
	o.AddOns = []target.System{target.Flux}
	g.Expect(o.Components(Site{})).Error().To(MatchError(ContainSubstring("pins no version of source-controller: copy `systems`")))
	o.AddOns = []target.System{"jaeger"}
	g.Expect(o.Components(Site{})).Error().To(MatchError(ContainSubstring("[argo-cd flux prometheus]")))
}

func TestGitClonesWhatWasPutLast(t *testing.T) {
	g := NewWithT(t)
	handler, err := gitServer(t.TempDir())
	g.Expect(err).NotTo(HaveOccurred())
	server := httptest.NewServer(handler)
	defer server.Close()
	put := func(name, content string) (int, string) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPut, server.URL+"/"+name, strings.NewReader(content))
		g.Expect(err).NotTo(HaveOccurred())
		response, err := server.Client().Do(request)
		g.Expect(err).NotTo(HaveOccurred())
		defer func() { _ = response.Body.Close() }()
		answer, err := io.ReadAll(response.Body)
		g.Expect(err).NotTo(HaveOccurred())
		return response.StatusCode, string(answer)
	}
	put("app", "first")
	_, revision := put("app", "second")

	clone := t.TempDir()
	git := exec.CommandContext(t.Context(), "git", "clone", "--quiet", "--branch=main", "--depth=1", server.URL+"/app", clone)
	git.Env = []string{}
	g.Expect(git.CombinedOutput()).To(BeEmpty())
	g.Expect(os.ReadFile(filepath.Join(clone, "manifests.yaml"))).To(BeEquivalentTo("second"))
	g.Expect(os.ReadFile(filepath.Join(clone, ".git/refs/heads/main"))).To(BeEquivalentTo(revision + "\n"))

	status, _ := put("..%2Foutside", "text")
	g.Expect(status).To(Equal(http.StatusBadRequest))
}

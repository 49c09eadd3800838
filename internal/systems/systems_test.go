package systems

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/suites/framework/target"
)

func TestSelect(t *testing.T) {
	g := NewWithT(t)
	m, err := matrix.Parse("matrix.yaml", trueweight.MatrixYAML())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(Select(m.Systems, []target.System{target.ArgoCD, target.Flux, target.Prometheus})).To(HaveLen(len(known)))
	g.Expect(Select(nil, nil)).To(BeEmpty(), "a matrix with no systems runs every other spec")

	_, err = Select(nil, []target.System{target.Flux})
	g.Expect(err).To(MatchError(ContainSubstring("pins no version of source-controller: copy `systems`")))
	_, err = Select(m.Systems, []target.System{"jaeger"})
	g.Expect(err).To(MatchError(ContainSubstring("[argo-cd flux prometheus]")))
}

func TestGitClonesWhatWasPutLast(t *testing.T) {
	g := NewWithT(t)
	handler, err := GitServer(t.TempDir())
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

package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/exit"
	"github.com/trueweight/trueweight/internal/fixtures"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/result"
)

// nights is a workplace in which each job starts with no results, as on a new runner, and a Git repository lasts.
type nights struct {
	workplace
	now time.Time
}

const history = " --matrix m.yaml --history origin.git"

func newNights(t *testing.T) *nights {
	n := &nights{newWorkplace(t), fixtures.Now}
	n.Expect(exec.CommandContext(t.Context(), "git", "init", "--bare", "origin.git").Run()).To(Succeed())
	return n
}

// cellsRun leaves a result of every cell for a build of the plugin, each of which edit may change.
func (n *nights) cellsRun(version string, edit func(*result.Result)) {
	n.now = n.now.Add(24 * time.Hour)
	n.write("plugin", version)
	n.Expect(os.RemoveAll("results")).To(Succeed())
	for _, cell := range n.cells {
		path := n.record(cell)
		r, err := result.Read(path)
		n.Expect(err).NotTo(HaveOccurred())
		if r.Started = n.now; edit != nil {
			edit(r)
		}
		n.Expect(result.Write(path, r)).To(Succeed())
	}
}

func onCell(cell matrix.Cell, edit func(*result.Result)) func(*result.Result) {
	return func(r *result.Result) {
		if r.Cell.ID() == cell.ID() {
			edit(r)
		}
	}
}

func TestNightsAndReleases(t *testing.T) {
	const first, mended = "+source.1111111111111111", "+source.2222222222222222"
	const report, gate = "report --site site" + history, "gate --plugin plugin" + history
	n := newNights(t)

	t.Log("a first night, on which the latest release is newer than the pin")
	n.cellsRun("v0.0.0"+first, onCell(n.cells[3], func(r *result.Result) { r.Components[0].Version = "2.1.0" }))
	n.Expect(n.run(exit.Passed, report)).To(And(
		ContainSubstring("cells: 4 pass"), Not(ContainSubstring("regression")), ContainSubstring("proposal: For beta, pin beta 2.1.0 in place of 2.0.0")))

	t.Log("a night on which a cell cannot start")
	n.cellsRun("v0.0.0"+first, onCell(n.cells[1], func(r *result.Result) { r.NotRun, r.Specs, r.PluginSHA256 = "no such chart", nil, "" }))
	n.Expect(n.run(exit.Passed, report)).To(And(ContainSubstring("3 pass, 1 not run"), ContainSubstring("it ran before, and now cannot: no such chart")))

	t.Log("a night with a regression, whose job is run twice")
	n.cellsRun("v0.0.0"+first, onCell(n.cells[0], func(r *result.Result) { fixtures.Fail(r) }))
	for range 2 {
		n.Expect(n.run(exit.Passed, report)).To(And(ContainSubstring("3 pass, 1 fail"), ContainSubstring("made-up went from pass to fail")))
	}
	squares, _ := filepath.Glob("site/features/alpha*v1-6-3*.html")
	n.Expect(strings.Count(read(t, squares[0]), "<code>2026")).To(Equal(3), "the square's history")

	t.Log("a release of that source is refused, however many passes come between")
	for range 15 {
		n.cellsRun("v0.0.0"+first, nil)
		n.Expect(n.run(exit.Passed, report)).To(ContainSubstring("1 fail"))
	}
	n.cellsRun("v1.0.0"+first, nil)
	n.Expect(n.run(exit.Failed, gate)).To(ContainSubstring(result.HistoryBranch + ":alpha-1.0.0"))

	t.Log("a good release")
	n.cellsRun("v1.0.1"+mended, nil)
	n.run(exit.Passed, gate)
	kept, err := exec.CommandContext(t.Context(), "git", "--git-dir=origin.git", "ls-tree", "-r", result.HistoryBranch).Output()
	n.Expect(err).NotTo(HaveOccurred())
	n.Expect(strings.Count(string(kept), result.FileName)).To(Equal(4*14 + 1))

	n.Expect(n.run(exit.CannotRun, strings.Replace(gate, "origin.git", "file://me:secret@/gone.git", 1))).To(And(
		ContainSubstring("keep the results in the branch"), Not(ContainSubstring("secret"))))
}

func TestNamingOneAttemptHidesNoOther(t *testing.T) {
	w := newWorkplace(t)
	passed, other := w.record(w.cells[0]), w.record(w.cells[1])
	r, err := result.Read(passed)
	w.Expect(err).NotTo(HaveOccurred())
	attempts := filepath.Join(filepath.Dir(passed), "attempts")
	r.Started = r.Started.Add(-time.Hour)
	w.Expect(result.Write(filepath.Join(attempts, "passed", result.FileName), r)).To(Succeed())
	r.Started = r.Started.Add(-time.Hour)
	w.Expect(result.Write(filepath.Join(attempts, "failed", result.FileName), fixtures.Fail(r))).To(Succeed())
	for _, named := range []string{passed, filepath.Join(attempts, "passed")} {
		w.Expect(w.run(exit.Failed, "gate --matrix m.yaml --plugin plugin "+named+" "+other)).To(ContainSubstring(r.Attempt()))
	}
}

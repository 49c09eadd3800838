package result_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/files"
	"github.com/trueweight/trueweight/internal/fixtures"
	"github.com/trueweight/trueweight/internal/result"
)

func TestEveryAttemptIsKeptWithItsLogs(t *testing.T) {
	g, results := NewWithT(t), t.TempDir()
	_, cells := fixtures.Matrix(t)
	dir := result.Dir(results, cells[0])
	var attempts []*result.Result
	run := func() *result.Folder {
		r := fixtures.Passing(cells[0])
		r.Started = r.Started.Add(time.Duration(len(attempts)) * time.Millisecond)
		attempts = append(attempts, r)
		folder, err := result.Claim(results, r)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(filepath.Join(folder.Dir, "logs")).NotTo(BeADirectory())
		g.Expect(result.Write(filepath.Join(folder.Dir, result.FileName), r)).To(Succeed())
		g.Expect(files.Write(filepath.Join(folder.Dir, "logs/etcd.log"), []byte(r.Attempt()))).To(Succeed())
		return folder
	}
	kept := func(i int) string { return filepath.Join(dir, "attempts", attempts[i].Attempt()) }

	run().Release()
	// A claim that was killed when it had moved the logs, but not yet the result.
	g.Expect(os.MkdirAll(kept(0), 0o755)).To(Succeed())
	g.Expect(os.Rename(filepath.Join(dir, "logs"), filepath.Join(kept(0), "logs"))).To(Succeed())
	run().Release()
	held := run()
	beside := run()
	beside.Release()
	held.Release()

	for i, where := range []string{kept(0), kept(1), dir, dir + ".2"} {
		g.Expect(result.Read(filepath.Join(where, result.FileName))).To(HaveField("Attempt()", attempts[i].Attempt()))
		g.Expect(os.ReadFile(filepath.Join(where, "logs/etcd.log"))).To(BeEquivalentTo(attempts[i].Attempt()))
	}
	g.Expect(result.ReadCell(results, cells[0])).To(HaveLen(4))
	g.Expect(result.ReadCell(results, cells[1])).To(BeEmpty())

	g.Expect(result.Find(results, attempts[3])).To(HaveField("Path", filepath.Join(dir+".2", result.FileName)))
}

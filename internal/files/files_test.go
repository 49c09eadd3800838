package files_test

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/files"
)

func TestWriteReplacesAFileAndKeepsALink(t *testing.T) {
	g := NewWithT(t)
	t.Chdir(t.TempDir())
	g.Expect(files.Write("new/file", []byte("first and longer"))).To(Succeed())
	g.Expect(files.Write("new/file", []byte("second"))).To(Succeed())
	g.Expect(files.Read("new/file", 1)).To(BeEquivalentTo("second"))
	g.Expect(os.ReadDir("new")).To(HaveLen(1))

	g.Expect(os.Symlink("new/file", "link")).To(Succeed())
	g.Expect(files.Write("link", []byte("third"))).To(Succeed())
	g.Expect(files.Read("new/file", 1)).To(BeEquivalentTo("third"))
	g.Expect(files.Write("new/file/below", nil)).To(MatchError(HavePrefix("write new/file/below: ")))
}

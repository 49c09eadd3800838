package cluster

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/providers"
)

func TestDownload(t *testing.T) {
	binary := []byte("the program")
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	entries := tar.NewWriter(zipped)
	setup := NewWithT(t)
	setup.Expect(entries.AddFS(fstest.MapFS{"LICENSE": {Data: []byte("text")}, "tool": {Data: binary}})).To(Succeed())
	setup.Expect(entries.Close()).To(Succeed())
	setup.Expect(zipped.Close()).To(Succeed())

	server := httptest.NewServer(http.FileServerFS(fstest.MapFS{
		"tool":        {Data: binary},
		"tool.tar.gz": {Data: archive.Bytes()},
		"cut":         {Data: binary[:3]},
		"bare.sha256": {Data: fmt.Appendf(nil, "%x", sha256.Sum256(binary))},
		"list.txt":    {Data: fmt.Appendf(nil, "%x  other.tar.gz\n%x  tool.tar.gz\n", sha256.Sum256(nil), sha256.Sum256(archive.Bytes()))},
		"list.asc":    {Data: fmt.Appendf(nil, "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA512\n\n%x  /tmp/build/bin/tool\n", sha256.Sum256(binary))},
	}))
	defer server.Close()

	for name, test := range map[string]struct{ file, checksums, member, wantErr string }{
		"a bare executable":            {file: "tool", checksums: "bare.sha256"},
		"an archive with a list":       {file: "tool.tar.gz", checksums: "list.txt", member: "tool"},
		"a signed list with paths":     {file: "tool", checksums: "list.asc"},
		"a file that was cut short":    {file: "cut", checksums: "bare.sha256", wantErr: "checksum mismatch"},
		"a file that the list lacks":   {file: "tool", checksums: "list.txt", wantErr: "lists no checksum for tool"},
		"no checksums":                 {file: "tool", checksums: "absent", wantErr: "404"},
		"an archive without the entry": {file: "tool.tar.gz", checksums: "list.txt", member: "other", wantErr: "find other in tool.tar.gz"},
	} {
		t.Run(name, func(t *testing.T) {
			g, store := NewWithT(t), newStore(t)
			// As on a machine without micromamba.
			t.Setenv("PATH", t.TempDir())
			p := tool(providers.Conda{}, providers.Download{URL: server.URL + "/" + test.file, Checksums: server.URL + "/" + test.checksums, Member: test.member})
			got, err := content(t, store, p)
			if test.wantErr != "" {
				g.Expect(err).To(MatchError(ContainSubstring(test.wantErr)))
				g.Expect(entryOf(store, p).dir).NotTo(BeADirectory())
				return
			}
			g.Expect(got, err).To(Equal(string(binary)))
			g.Expect(entryOf(store, p).read()).To(HaveField("Source", "makers' release download"))
		})
	}
}

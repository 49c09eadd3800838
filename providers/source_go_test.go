package providers

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestModuleFileRepeatsOnlyReplacementsThatWorkElsewhere(t *testing.T) {
	g := NewWithT(t)
	ours, err := GoBuild{Module: "example.com/app", Version: "v1.0.0"}.modFile([]byte(`module example.com/app
go 1.24
replace (
	example.com/api => example.com/api v0.3.0
	example.com/app/pkg => ./pkg
)`))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(string(ours)).To(Equal("module build\nrequire example.com/app v1.0.0\ngo 1.24\nreplace example.com/api  => example.com/api v0.3.0\n"))
}

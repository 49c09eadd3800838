package matrix

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/providers"
)

const withGrid = `version: 1
etcd: v3.6.17
kubernetes: [{version: v1.34.3, nodeImage: node}]
rollouts:
  - {version: v1.10.1, chart: &chart {repo: "https://charts.example", name: rollouts, version: 2.43.0}}
  - {version: v1.9.2, chart: *chart}
gatewayAPI: [v1.6.3, v1.5.1, v1.4.1]
providers:
  - name: alpha
    title: Alpha ${proxy}, controller
    releases:
      - {version: 2.0.0, needs: {gatewayAPI: {min: v1.5}, reason: it hangs}, programs: {alpha: 2.0.0, proxy: 9.1.0}}
      - {version: 1.0.0, programs: {alpha: 1.0.0}}
cells:
  - {provider: alpha, required: true}
grids:
  - {providers: [Alpha], across: [GatewayAPI, rollouts], focus: core}
`

func TestAGridAddsTheCellsThatStartAndAreNotListed(t *testing.T) {
	g := NewWithT(t)
	m, err := Parse("m", []byte(withGrid))
	g.Expect(err).NotTo(HaveOccurred())
	cell := func(gatewayAPI, rollouts, focus string) OmegaMatcher {
		return And(HaveField("Release.Version", "2.0.0"), HaveField("GatewayAPI", gatewayAPI), HaveField("Rollouts.Version", rollouts),
			HaveField("Focus", focus), HaveField("Required", focus == ""))
	}
	g.Expect(m.Cells()).To(HaveExactElements(
		cell("v1.6.3", "v1.10.1", ""), cell("v1.6.3", "v1.9.2", "core"), cell("v1.5.1", "v1.10.1", "core"), cell("v1.5.1", "v1.9.2", "core")))
	m, err = Parse("m", []byte(strings.Replace(withGrid, "focus: core", "focus: cord", 1)))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(m.CheckNames(nil)).To(MatchError(`m:17: grids[0].focus: no spec has the label "cord": did you mean "core"?`))
}

func TestABadGridIsNamedWithItsLine(t *testing.T) {
	for change, want := range map[[2]string]string{
		{"[Alpha]", "[alfa]"}:                           `m:17: grids[0].providers[0]: unknown provider "alfa"`,
		{"[Alpha]", "[]"}:                               "m:17: grids[0].providers: needs at least one",
		{", rollouts]", ", rolouts]"}:                   `did you mean "rollouts"?`,
		{"focus: core", "channel: stabel"}:              "m:17: grids[0].channel",
		{"Alpha]", strings.Repeat("alpha,", 400) + "]"}: "limit of 1000 cells",
	} {
		NewWithT(t).Expect(Parse("m", []byte(strings.Replace(withGrid, change[0], change[1], 1)))).Error().To(MatchError(ContainSubstring(want)))
	}
}

func TestAReleaseHasItsProductsName(t *testing.T) {
	g := NewWithT(t)
	m, err := Parse("m", []byte(withGrid))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(m.Title("alpha", m.Providers[0].Releases[0])).To(Equal("Alpha 9.1.0, controller 2.0.0"))
	g.Expect(m.Title("alpha", providers.GatewayRelease{Version: providers.Latest})).To(Equal("Alpha, controller latest"))
	g.Expect(m.Title("other", providers.GatewayRelease{Version: "1.0"})).To(Equal("other 1.0"))
}

package matrix

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/providers"
)

func TestSelect(t *testing.T) {
	m := fixture(t)
	for _, tc := range []struct {
		query            Query
		want             string
		required, serial bool
	}{
		{Query{}, "traefik 3.7.1, Gateway API v1.6.3 experimental, Rollouts v1.10.1, Kubernetes v1.34.3", true, false},
		{Query{Provider: "Envoy"}, "envoy 1.10, Gateway API v1.6.3 experimental, Rollouts v1.10.1, Kubernetes v1.34.3", true, false},
		{Query{GatewayAPI: "0.7"}, "traefik 2.11.2, Gateway API v0.7.0 experimental, Rollouts v1.10.1, Kubernetes v1.34.3", false, true},
		{Query{Version: "latest"}, "traefik latest, Gateway API v1.6.3 experimental, Rollouts v1.10.1, Kubernetes v1.34.3", false, false},
		{Query{Provider: "envoy", Rollouts: "1.9"}, "envoy 1.10, Gateway API v1.6.3 experimental, Rollouts v1.9.2, Kubernetes v1.34.3", false, false},
		{Query{Version: "2.11", Rollouts: "1.9"}, "traefik 2.11.2, Gateway API v0.7.0 experimental, Rollouts v1.9.2, Kubernetes v1.34.3", false, true},
	} {
		t.Run(tc.want, func(t *testing.T) {
			NewWithT(t).Expect(m.Select(tc.query)).To(And(
				HaveField("String()", tc.want), HaveField("Required", tc.required), HaveField("Serial", tc.serial)))
		})
	}
}

func TestFlagsChooseTheSameCell(t *testing.T) {
	g := NewWithT(t)
	m := fixture(t)
	cells, _ := m.Cells()
	for _, cell := range cells {
		value := map[string]string{}
		for flags := cell.Flags(); len(flags) > 0; flags = flags[2:] {
			value[flags[0]] = flags[1]
		}
		g.Expect(m.Select(Query{
			Provider: value["--provider"], Version: value["--provider-version"], GatewayAPI: value["--gateway-api"],
			Channel: value["--channel"], Kubernetes: value["--kubernetes"], Rollouts: value["--rollouts"],
		})).To(Equal(cell))
	}
}

func TestFilter(t *testing.T) {
	g := NewWithT(t)
	m := fixture(t)
	g.Expect(m.Filter(Query{Provider: "traefik", Channel: "experimental"})).To(HaveLen(3))
	g.Expect(m.Filter(Query{Provider: "envoi"})).Error().To(MatchError(`unknown provider "envoi": did you mean "envoy"?`))
	g.Expect(m.Filter(Query{Provider: "envoy", Channel: "standard"})).Error().To(MatchError(And(
		ContainSubstring("The nearest is envoy 1.10, Gateway API v1.6.3 experimental"),
		ContainSubstring("trueweight run --provider envoy --provider-version 1.10 --gateway-api v1.6.3 --channel standard"))))
	g.Expect(m.Filter(Query{Version: "2.11", Channel: "standard"})).Error().To(MatchError(HaveSuffix("use Gateway API up to v0.7, experimental channel")))
}

func TestVersions(t *testing.T) {
	for name, tc := range map[string]struct{ got, want bool }{
		"v is optional":           {providers.Matches("1.5.1", "v1.5.1"), true},
		"a minor names its patch": {providers.Matches("V1.10", "v1.10.1"), true},
		"1.1 is not 1.10":         {providers.Matches("1.1", "v1.10.1"), false},
		"1.10 follows 1.9":        {providers.AtLeast("v1.10.0", "1.9"), true},
		"1.9 precedes 1.10":       {providers.AtLeast("1.9.3", "1.10"), false},
		"a candidate has its own": {providers.AtLeast("v1.10.0-rc1", "1.10"), true},
		"latest follows all":      {providers.AtLeast(providers.Latest, "99.0"), true},
		"max includes patches":    {providers.Range{Max: "v0.7"}.Contains("v0.7.1"), true},
		"above max":               {providers.Range{Max: "v0.7"}.Contains("v0.8.0"), false},
		"below min":               {providers.Range{Min: "v1.5"}.Contains("v1.4.1"), false},
	} {
		if tc.got != tc.want {
			t.Errorf("%s: got %t", name, tc.got)
		}
	}
}

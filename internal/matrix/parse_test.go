package matrix

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/providers"
)

func fixtureText(t *testing.T) string {
	t.Helper()
	data, err := os.ReadFile("testdata/v1.yaml")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(data)
}

func fixture(t *testing.T) *Matrix {
	t.Helper()
	m, err := Load("testdata/v1.yaml")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return m
}

func TestVersion1StillOpens(t *testing.T) {
	g := NewWithT(t)
	m := fixture(t)
	cells, err := m.Cells()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(cells).To(HaveExactElements(
		And(HaveField("ID()", "traefik-3.7.1_gateway-api-v1.6.3-experimental_rollouts-v1.10.1_kubernetes-v1.34.3"), HaveField("Required", true), HaveField("KnownIssues", BeEmpty())),
		HaveField("ID()", "envoy-1.10_gateway-api-v1.6.3-experimental_rollouts-v1.10.1_kubernetes-v1.34.3"),
		And(HaveField("ID()", "traefik-3.7.1_gateway-api-v1.5.1-standard_rollouts-v1.9.2_kubernetes-v1.33.4"), HaveField("Focus", "core")),
		And(HaveField("Serial", true), HaveField("KnownIssues", ConsistOf(HaveField("Intermittent", true)))),
		HaveField("Release", providers.GatewayRelease{Version: providers.Latest, Charts: []providers.Chart{{Repo: "https://traefik.github.io/charts", Name: "traefik"}}}),
	))
	g.Expect(m.Waivers).To(Equal([]Waiver{{Provider: "envoy", Reason: "no runner has it yet", Expires: "2027-01-31"}}))
}

func TestTheProjectsMatrixIsValid(t *testing.T) {
	_, err := Load("../../matrix.yaml")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
}

func TestSpellingsThatMeanTheSame(t *testing.T) {
	text := fixtureText(t)
	want, _ := fixture(t).Cells()
	for name, variant := range map[string]string{
		"BOM and CRLF":       "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
		"document markers":   "---\n" + text + "---\n",
		"case of keys":       strings.NewReplacer("gatewayAPI", "GatewayApi", "provider:", "PROVIDER:", "{traefik:", "{Traefik:").Replace(text),
		"case of values":     strings.NewReplacer("provider: traefik", "provider: Traefik", "- name: envoy", "- name: ENVOY", "standard", "Standard", "experimental", "Experimental", "latest", "Latest", "true", "True").Replace(text),
		"without v":          strings.NewReplacer("v1.6.3", "1.6.3", "v1.10.1", "1.10.1", "version: v1.34.3", "version: 1.34.3", "v3.6.17", "3.6.17", "min: v", "min: ").Replace(text),
		"with v":             strings.ReplaceAll(text, "version: 3.7.1", "version: V3.7.1"),
		"empty and tagged":   strings.NewReplacer("version: latest}", "version: !!str latest, focus: , required: null}", "intermittent: true", "intermittent: yes, atMost: 0.0").Replace(text),
		"blanks in quotes":   strings.ReplaceAll(text, "focus: core", `focus: " core "`),
		"anchors and merges": strings.NewReplacer("{provider: traefik, version: 2.11.2, gatewayAPI: v0", "{<<: &t {Provider: traefik}, version: 2.11.2, gatewayAPI: v0", "{provider: traefik, version: latest", "{<<: [*t], version: latest").Replace(text),
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(variant).NotTo(Equal(text))
			m, err := Parse("m.yaml", []byte(variant))
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(m.Cells()).To(Equal(want))
		})
	}
}

func TestProblemsNameTheLineAndTheRemedy(t *testing.T) {
	text := fixtureText(t)
	for _, tc := range []struct{ old, new, want string }{
		{"    required: true", "    requierd: true", `m.yaml:32: unknown key "requierd" in cells[0]: did you mean "required"?`},
		{"    required: true", "    colour: red", `m.yaml:32: unknown key "colour" in cells[0]: use one of provider, version,`},
		{"    required: true", "    Version: 3.7.1", "m.yaml:32: cells[0].version is already set on line 30"},
		{"    required: true", "    required: maybe", "m.yaml:32: cells[0].required must be true or false"},
		{"- provider: traefik", "- provider: treafik", `m.yaml:29: cells[0].provider: unknown provider "treafik": did you mean "traefik"?`},
		{"- provider: traefik\n", "-\n", "cells[0].provider: is missing"},
		{"    gatewayAPI: v1.6.3", "    gatewayAPI: v1.6.4", `m.yaml:31: cells[0].gatewayAPI: unknown Gateway API version "v1.6.4": use one of v1.6.3, v1.5.1, v0.7.0`},
		{"    gatewayAPI: v1.6.3", "    gatewayAPI: v0.7.0", "m.yaml:29: cells[0]: traefik 3.7.1 does not start on Gateway API v0.7.0 experimental: it waits for TLSRoute v1"},
		{"rollouts: 1.10, required", "rollouts: 1.1, required", `unknown Rollouts version "1.1"`},
		{"focus: core}", "rehearse: }", "m.yaml:34: cells[2].rehearse: needs its files"},
		{"focus: core}", "rehearse: {files: ['-']}}", "cells[2].rehearse.files[0]: must name a file or a folder"},
		{"focus: core}", "rehearse: {files: [a], maxReplicas: 101}}", "cells[2].rehearse.maxReplicas: must be from 1 to 100"},
		{"focus: core}", "focus: core &&}", "m.yaml:34: cells[2].focus: \"core &&\" is not a label filter"},
		{"version: latest}", "version: latest, required: true}", "m.yaml:36: cells[4].version: a required cell cannot follow the latest release"},
		{"version: latest}", "version: 3.7}", "m.yaml:36: cells[4]: traefik 3.7.1, Gateway API v1.6.3 experimental, Rollouts v1.10.1, Kubernetes v1.34.3 is already on line 29"},
		{"  - {provider: traefik, version: latest}", "  -", "cells has an empty entry"},
		{"[v1.6.3, v1.5.1,", "[v1.6.3, 1.6.3,", "m.yaml:12: gatewayAPI[1]: v1.6.3 cannot be told from v1.6.3 on line 12"},
		{"[v1.6.3, v1.5.1, v0.7.0]", "v1.6.3", "m.yaml:12: gatewayAPI must be a list"},
		{"[v1.6.3, v1.5.1, v0.7.0]", "[]", "m.yaml:12: gatewayAPI: needs at least one entry"},
		{"etcd: v3.6.17", "etcd: ../../bin", `m.yaml:3: etcd: "../../bin" is not a version`},
		{"{traefik: 3.7.1}", `{traefik: "3.7.1; id"}`, `m.yaml:18: providers[0].releases[0].programs.traefik: "3.7.1; id" is not a version`},
		{"- name: envoy", "- name: a/b", `m.yaml:24: providers[1].name: "a/b" must be`},
		{"- name: envoy", "- name: Traefik", "m.yaml:24: providers[1]: traefik is already on line 14"},
		{"        programs: {envoy-gateway: v1.10.0}\n", "", "m.yaml:26: providers[1].releases[0]: cannot run anywhere"},
		{"{min: v1.5}", "{min: v1.5, max: v1.2}", "min is above max"},
		{"{min: v1.5}", "{min: v1.5.1}", "must be a minor version"},
		{"channel: experimental", "channel: experimentl", `m.yaml:22: providers[0].releases[1].needs.channel: unknown channel "experimentl": did you mean "experimental"?`},
		{`"https://traefik.github.io/charts"`, "charts", "m.yaml:20: providers[0].releases[0].charts[0].repo: must be an address"},
		{"check: no-failed-requests, ", "check: split, atMost: -1, ", "m.yaml:38: knownIssues[0].atMost: -1 is not a number of requests"},
		{"check: no-failed-requests, ", "", "m.yaml:38: knownIssues[0].check: is missing"},
		{"version: 2.11,", "version: old,", `knownIssues[0].version: unknown traefik version "old"`},
		{"provider: traefik, version: 2.11,", "provider: treafik,", `knownIssues[0].provider: unknown provider "treafik": did you mean "traefik"?`},
		{"provider: traefik, version: 2.11,", "version: 2.11,", "name the provider too"},
		{"reason: no runner has it yet", `reason: " "`, "m.yaml:40: waivers[0].reason: is missing"},
		{", expires: 2027-01-31", "", "m.yaml:40: waivers[0].expires: is missing"},
		{"2027-01-31", "01/02/2027", `"01/02/2027" is not a date written as YYYY-MM-DD`},
		{"intermittent: true", "atMost: 0.5", "m.yaml:38: knownIssues[0].atMost must be a whole number, unquoted, with no leading zero: YAML would read 0.5 as 0"},
		{"intermittent: true", "atMost: 010", "YAML would read 010 as 8"},
		{"intermittent: true", "atMost: ", "m.yaml:38: knownIssues[0].atMost has no value"},
		{"    required: true", "    required:", "m.yaml:32: cells[0].required has no value: make it true or false"},
		{"1.10, required: true}", "1.10, required}", "m.yaml:33: cells[1].required has no value"},
		{"    required: true", "    focus: !core", `m.yaml:32: cells[0].focus starts with !, which YAML takes for a tag and drops: put the value in quotes`},
		{"    required: true", "    focus: ! core", "m.yaml:32: cells[0].focus starts with !"},
		{"    required: true", "    focus: !!core", "m.yaml:32: cells[0].focus starts with !"},
		{"check: no-failed-requests", "check: Worker", "m.yaml:38: knownIssues[0].check: worker is a check of the harness itself"},
		{"spec: empty-canary, ", "", "m.yaml:38: knownIssues[0].spec: is missing"},
		{"spec: empty-canary, ", "spec: a, label: b, ", "has more than one of spec, specs and label"},
		{"spec: empty-canary, ", "label: a &&, ", `knownIssues[0].label: "a &&" is not a label filter`},
		{"intermittent: true", "canaryPercent: {min: 5, max: 15}", "is only for the check split"},
		{"check: no-failed-requests", "check: split, canaryPercent: {min: 5}", "needs its bounds"},
		{"check: no-failed-requests", "check: split, canaryPercent", "needs its bounds"},
		{"check: no-failed-requests", "check: split, canaryPercent: {min: 15, max: 5}", "min not above max"},
		{"check: no-failed-requests", "check: split, canaryPercent: {max: .nan}", "from 0 to 100"},
		{"check: no-failed-requests", "check: split, canaryPercent: {max: 15%}", "canaryPercent.max must be a number"},
		{"waivers:", "setAside: [{attempt: last, reason: flaky}]\nwaivers:", `m.yaml:39: setAside[0].attempt: "last" is not the ID of an attempt`},
		{"waivers:", "setAside: [{attempt: 20260301-120000-3fa9c1, reason: \"\"}]\nwaivers:", "m.yaml:39: setAside[0].reason: is missing"},
		{"version: 1\n", "", "version: must be 1"},
		{"version: 1\n", "version: 2\nfuture: true\n", "m.yaml: line 2: its format version is 2 and this release reads up to 1: upgrade trueweight"},
		{"waivers:", "---\nwaivers:", "m.yaml: line 39: a second YAML document"},
		{"    required: true", "\trequired: true", "m.yaml: yaml: line 3"},
		{text, "# nothing\n", "m.yaml: it is empty"},
		{text, "<html>", "m.yaml:1: the file must be a mapping"},
	} {
		t.Run(tc.want, func(t *testing.T) {
			_, err := Parse("m.yaml", []byte(strings.Replace(text, tc.old, tc.new, 1)))
			NewWithT(t).Expect(err).To(MatchError(ContainSubstring(tc.want)))
		})
	}
}

func TestLimits(t *testing.T) {
	g := NewWithT(t)
	bomb := "cells:\n  - &a0 {provider: traefik}\n"
	for i := range 30 {
		bomb += fmt.Sprintf("  - &a%d {<<: [*a%d, *a%[2]d, *a%[2]d]}\n", i+1, i)
	}
	for _, text := range []string{bomb, "&loop {<<: *loop}"} {
		_, err := Parse("m.yaml", []byte(text))
		g.Expect(err).To(MatchError(ContainSubstring("more than the limit of 20000 values")))
	}

	text, long := fixtureText(t), strings.Repeat("x", maxValueBytes)
	var versions, cells strings.Builder
	for i := range 400 {
		fmt.Fprintf(&versions, "v1.9.%d, ", i)
		fmt.Fprintf(&cells, "  - {provider: traefik, gatewayAPI: v1.9.%d}\n", i)
	}
	aliased := func(copies int) string {
		return "knownIssues:\n  - &long {spec: a, check: b, reason: " + long + "}\n" + strings.Repeat("  - *long\n", copies)
	}
	for want, edits := range map[string][]string{
		"m.yaml:12: gatewayAPI has 18003 entries, and the limit is 500":    {"[v1.6.3,", "[" + strings.Repeat(versions.String(), 45) + "v1.6.3,"},
		"m.yaml:34: cells[2].focus is longer than the limit of 8000 bytes": {"focus: core", `focus: "` + strings.Repeat("!", 900_000) + `core"`},
		"more than the limit of 1 MiB of text":                             {"knownIssues:\n", aliased(400)},
		"more than the limit of 16 MiB":                                    {"[v1.6.3,", "[" + versions.String() + "v1.6.3,", "knownIssues:\n", cells.String() + aliased(100)},
	} {
		g.Expect(Parse("m.yaml", []byte(strings.NewReplacer(edits...).Replace(text)))).Error().To(MatchError(ContainSubstring(want)))
	}

	path := filepath.Join(t.TempDir(), "big.yaml")
	g.Expect(os.WriteFile(path, []byte(fixtureText(t)+strings.Repeat("#\n", 1<<19)), 0o600)).To(Succeed())
	_, err := Load(path)
	g.Expect(err).To(MatchError(path + ": larger than the limit of 1 MiB"))
}

func TestWaiverHoldsThroughItsLastDayInUTC(t *testing.T) {
	g := NewWithT(t)
	waiver := Waiver{Expires: "2027-01-31"}
	midnight := time.Date(2027, 2, 1, 0, 0, 0, 0, time.UTC)
	g.Expect(waiver.Holds(midnight.Add(-time.Second).In(time.FixedZone("east", 9*3600)))).To(BeTrue())
	g.Expect(waiver.Holds(midnight)).To(BeFalse())
}

// Package matrix reads matrix.yaml, the one place that names the versions under test, and resolves it into cells.
package matrix

import (
	"os"
	"slices"
	"strings"
	"time"
)

// FormatVersion is the version of the matrix.yaml format that this release reads.
const FormatVersion = 1

// Latest is the provider version that is resolved from the chart repository when the cell runs.
const Latest = "latest"

// Channel is a Gateway API release channel.
type Channel string

// The Gateway API release channels.
const (
	Standard     Channel = "standard"
	Experimental Channel = "experimental"
)

// Matrix is the content of matrix.yaml. The first entry of Kubernetes, Rollouts and GatewayAPI is the default.
type Matrix struct {
	Version    int          `yaml:"version"`
	Etcd       string       `yaml:"etcd"`
	Kubernetes []Kubernetes `yaml:"kubernetes"`
	Rollouts   []Rollouts   `yaml:"rollouts"`
	GatewayAPI []string     `yaml:"gatewayAPI"`
	Providers  []Provider   `yaml:"providers"`
	Systems    []System     `yaml:"systems"`
	// Rows are the listed cells, and after Parse those of the grids too.
	Rows        []Row        `yaml:"cells"`
	Grids       []Grid       `yaml:"grids"`
	KnownIssues []KnownIssue `yaml:"knownIssues"`
	Waivers     []Waiver     `yaml:"waivers"`
	SetAside    []SetAside   `yaml:"setAside"`

	// source lets the checks that come after Parse name a line too.
	source source
}

// Kubernetes is one Kubernetes version, with the kind node image that runs it.
type Kubernetes struct {
	Version   string `yaml:"version" json:"version"`
	NodeImage string `yaml:"nodeImage" json:"nodeImage"`
}

// Rollouts is one Argo Rollouts version, with the chart that installs it on kind.
type Rollouts struct {
	Version string `yaml:"version" json:"version"`
	Chart   Chart  `yaml:"chart" json:"chart"`
}

// Chart is a Helm chart in an HTTP or OCI repository.
type Chart struct {
	Repo    string `yaml:"repo" json:"repo"`
	Name    string `yaml:"name" json:"name"`
	Version string `yaml:"version" json:"version"`
}

// Provider lists a gateway's releases, newest first.
type Provider struct {
	Name string `yaml:"name"`
	// Title is the product's name. In it, ${NAME} stands for the version of one of a release's programs.
	Title string `yaml:"title"`
	// Optional lets the gate pass although none of the provider's cells is required.
	Optional bool      `yaml:"optional"`
	Releases []Release `yaml:"releases"`
}

// Title names a provider's release as its makers would.
func (m *Matrix) Title(provider string, release Release) string {
	if i := slices.IndexFunc(m.Providers, func(p Provider) bool { return p.Name == provider && p.Title != "" }); i >= 0 {
		provider = strings.ReplaceAll(os.Expand(m.Providers[i].Title, func(program string) string { return release.Programs[program] }), " ,", ",")
	}
	return strings.TrimSpace(provider) + " " + release.Version
}

// CannotStart says why a release does not start on a Gateway API version. It is empty if it does, or is not listed.
func (m *Matrix) CannotStart(provider, version, gatewayAPI string) string {
	for _, p := range m.Providers {
		for i, release := range p.Releases {
			if p.Name == provider && (release.Version == version || i == 0 && version == Latest) && !release.Needs.GatewayAPI.Contains(gatewayAPI) {
				return release.Needs.Reason
			}
		}
	}
	return ""
}

// System pins the programs of a system, such as Argo CD, that some specs need besides the gateway.
type System struct {
	Name     string            `yaml:"name"`
	Programs map[string]string `yaml:"programs"`
}

// Release is one version of a provider.
type Release struct {
	Version string `yaml:"version" json:"version"`
	Needs   Needs  `yaml:"needs" json:"-"`
	// Programs pins what the embedded cluster runs, by name. Without it the release runs only on kind.
	Programs map[string]string `yaml:"programs" json:"programs,omitempty"`
	// Charts are installed on kind, in order. Without them the release runs only on the embedded cluster.
	Charts []Chart `yaml:"charts" json:"charts,omitempty"`
}

// Needs says which CRDs a release can start on, so that other combinations are refused rather than left to hang.
type Needs struct {
	GatewayAPI Range   `yaml:"gatewayAPI"`
	Channel    Channel `yaml:"channel"`
	Reason     string  `yaml:"reason"`
}

// Range is an inclusive range of minor versions. An empty end is open.
type Range struct {
	Min string `yaml:"min"`
	Max string `yaml:"max"`
}

// Row is one entry under `cells`. Empty fields take the defaults; the default channel is experimental.
type Row struct {
	Provider   string  `yaml:"provider"`
	Version    string  `yaml:"version"`
	GatewayAPI string  `yaml:"gatewayAPI"`
	Channel    Channel `yaml:"channel"`
	Kubernetes string  `yaml:"kubernetes"`
	Rollouts   string  `yaml:"rollouts"`
	// Required cells gate releases.
	Required bool `yaml:"required"`
	// Serial cells run one spec at a time, because one spec's state can break another's routes.
	Serial bool `yaml:"serial"`
	// Focus is a Ginkgo label filter that limits what the cell runs.
	Focus string `yaml:"focus"`
	// Values are relative to the matrix file. A cell that has them runs only on kind.
	Values ValuesFiles `yaml:"values"`
	// Rehearsal has the cell run a user's manifests in place of the suite.
	Rehearsal *Rehearsal `yaml:"rehearse"`

	read []Values
	// grid is the path of the grid that the row comes from.
	grid string
}

// Waiver lets the gate pass without a provider's required cells until it expires.
type Waiver struct {
	Provider string `yaml:"provider" json:"provider"`
	Reason   string `yaml:"reason" json:"reason"`
	// Expires is the last day on which it holds, as YYYY-MM-DD.
	Expires string `yaml:"expires" json:"expires"`
}

// Holds reports whether the waiver has not expired. Days are in UTC, so that every machine agrees.
func (w Waiver) Holds(now time.Time) bool { return now.UTC().Format(time.DateOnly) <= w.Expires }

// SetAside takes one attempt out of the evidence. It is the only edit to the matrix that lifts a failure.
type SetAside struct {
	// Attempt is the ID that the run and the gate print.
	Attempt string `yaml:"attempt" json:"attempt"`
	Reason  string `yaml:"reason" json:"reason"`
}

// IsSetAside reports whether an entry sets the attempt aside.
func (m *Matrix) IsSetAside(attempt string) bool {
	return slices.ContainsFunc(m.SetAside, func(entry SetAside) bool { return entry.Attempt == attempt })
}

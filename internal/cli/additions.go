package cli

import (
	"fmt"
	"slices"

	"github.com/trueweight/trueweight/internal/cell/runner"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/providers/all"
	"github.com/trueweight/trueweight/suites"
)

// Additions are what another module links into `trueweight run`.
type Additions struct {
	Specs []suites.Spec
	// Provider becomes the default one. Releases and KnownIssues are added to the matrix under its name.
	Provider    providers.Provider
	Releases    []matrix.Release
	KnownIssues []matrix.KnownIssue
}

// Suite returns our specs, followed by the added ones.
func (a Additions) Suite() runner.Suite { return slices.Concat(suites.All(), a.Specs) }

// names returns what a matrix may name in order to be run by this build. Commands that only read results do not
// ask for that, since the results may be of a suite with further specs.
func (a Additions) names() matrix.Suite {
	names := a.Suite().Names()
	// Another module's specs may make checks of their own.
	if len(a.Specs) == 0 {
		for _, check := range suites.Checks() {
			names.Checks = append(names.Checks, string(check))
		}
	}
	return names
}

func (a Additions) provider(name string) (providers.Provider, error) {
	if a.Provider != nil && a.Provider.Name() == name {
		return a.Provider, nil
	}
	return all.Named(name)
}

// addTo adds the provider to a matrix, unless the matrix lists it already.
func (a Additions) addTo(m *matrix.Matrix) error {
	if a.Provider == nil {
		return nil
	}
	name := a.Provider.Name()
	if _, err := all.Named(name); err == nil {
		return fmt.Errorf("the added provider is named %q, as a built-in one is: give it a name of its own", name)
	}
	for _, issue := range a.KnownIssues {
		issue.Provider = name
		m.KnownIssues = append(m.KnownIssues, issue)
	}
	if slices.ContainsFunc(m.Providers, func(p matrix.Provider) bool { return p.Name == name }) {
		return nil
	}
	if len(a.Releases) == 0 || slices.ContainsFunc(a.Releases, func(r matrix.Release) bool { return r.Version == "" }) {
		return fmt.Errorf("the provider %s needs Releases, each with a Version", name)
	}
	m.Providers = append(m.Providers, matrix.Provider{Name: name, Releases: a.Releases})
	return nil
}

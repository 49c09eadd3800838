package matrix

import (
	"cmp"
	"fmt"

	"golang.org/x/mod/module"
)

// CheckPins refuses a release whose programs are of another version than its results would be published under.
// controllers names, by provider, the program that gives a release its version. For a provider that it lacks, that is
// the program of the same name, if there is one.
func (m *Matrix) CheckPins(controllers map[string]string) error {
	c := &checker{source: m.source}
	for i, provider := range m.Providers {
		program := cmp.Or(controllers[provider.Name], provider.Name)
		for j, release := range provider.Releases {
			path := fmt.Sprintf("providers[%d].releases[%d].programs", i, j)
			switch pin, pinned := release.Programs[program]; {
			case !pinned && len(release.Programs) > 0 && controllers[provider.Name] != "":
				c.at(path, "does not pin %s, which is the program that %s %s stands for", program, provider.Name, release.Version)
			// A commit has no version to compare. The provider gives its results a caveat.
			case pinned && !module.IsPseudoVersion(pin) && !Matches(release.Version, pin):
				c.at(path+"."+program, "%s would run and be published as %s %s: make the two versions agree", pin, provider.Name, release.Version)
			}
		}
	}
	return c.err()
}

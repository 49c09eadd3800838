package matrix

import (
	"fmt"

	"golang.org/x/mod/module"

	"github.com/trueweight/trueweight/providers"
)

// checkPins refuses a release whose programs are of another version than its results would be published under.
// The controller gives a release its version. Of an unknown provider, that is the program of the same name, if any.
func (m *Matrix) checkPins() error {
	c := &checker{source: m.source}
	for i, provider := range m.Providers {
		program := provider.Name
		known, err := Named(provider.Name, nil)
		if err == nil {
			program = known.Helm().Controller.Name
		}
		for j, release := range provider.Releases {
			path := fmt.Sprintf("providers[%d].releases[%d].programs", i, j)
			switch pin, pinned := release.Programs[program]; {
			case !pinned && len(release.Programs) > 0 && known != nil:
				c.at(path, "does not pin %s, which is the program that %s %s stands for", program, provider.Name, release.Version)
			// A commit has no version to compare. The provider gives its results a caveat.
			case pinned && !module.IsPseudoVersion(pin) && !providers.Matches(release.Version, pin):
				c.at(path+"."+program, "%s would run and be published as %s %s: make the two versions agree", pin, provider.Name, release.Version)
			}
		}
	}
	return c.err()
}

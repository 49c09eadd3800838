// Package all registers the providers.
package all

import (
	"fmt"
	"strings"

	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/providers/contour"
	"github.com/trueweight/trueweight/providers/envoy"
	"github.com/trueweight/trueweight/providers/istio"
	"github.com/trueweight/trueweight/providers/kong"
	"github.com/trueweight/trueweight/providers/traefik"
)

// Providers returns every provider.
func Providers() []providers.Provider {
	return []providers.Provider{traefik.Provider{}, envoy.Provider{}, istio.Provider{}, kong.Provider{}, contour.Provider{}, istio.Mesh{}}
}

// Named returns the provider that matrix.yaml calls by the name.
func Named(name string) (providers.Provider, error) {
	var names []string
	for _, provider := range Providers() {
		if provider.Name() == name {
			return provider, nil
		}
		names = append(names, provider.Name())
	}
	return nil, fmt.Errorf("this build has no provider %q: use one of %s, or --cluster existing", name, strings.Join(names, ", "))
}

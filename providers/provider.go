// Package providers defines what the harness needs to know about a gateway. Each gateway has a folder below.
package providers

import (
	"context"

	"github.com/trueweight/trueweight/internal/cluster/embedded/programs"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/suites/framework/feature"
)

// Provider is one Gateway API implementation.
type Provider interface {
	// Name is the provider's name in matrix.yaml.
	Name() string
	// Features returns what the cell's release implements on the cell's CRDs.
	Features(cell matrix.Cell) feature.Set
	// Class returns the GatewayClass that the harness creates for the provider.
	Class() Class

	// Helm says how kind installs the gateway.
	Helm() Helm

	// Programs lists what the embedded cluster must obtain before Start.
	Programs(cell matrix.Cell) []programs.Program
	// Start runs the gateway as processes of the embedded cluster.
	Start(ctx context.Context, host *Host) error
}

// Class is a GatewayClass.
type Class struct {
	Name        string
	Controller  string
	Annotations map[string]string
}

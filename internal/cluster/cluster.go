// Package cluster defines what the harness needs of each cluster type.
package cluster

import (
	"context"

	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites/framework/target"
)

// The cluster types.
const (
	Auto     = "auto"
	Kind     = "kind"
	Embedded = "embedded"
	Existing = "existing"
)

// PluginName is the name under which Rollouts know the plugin.
const PluginName = "argoproj-labs/gatewayAPI"

// Cluster is one cell's cluster, with its gateway, Rollouts controller and plugin.
type Cluster interface {
	// Start returns when the cell is ready for specs. Stop must be called even if it fails.
	Start(ctx context.Context) (target.Target, error)
	// Components lists what Start observed.
	Components() []result.Component
	// CollectLogs writes the log of every component into dir.
	CollectLogs(ctx context.Context, dir string) error
	// HowToEnter returns the command that lets a user work with a kept cluster.
	HowToEnter() string
	// Stop removes all that Start made.
	Stop(ctx context.Context) error

	target.Faults
}

// Sandboxed is a cluster with files and a network of its own, which ends with the process that started it.
type Sandboxed interface {
	// FromHost returns Start's target as a process outside the sandbox must use it.
	FromHost(target.Target) target.Target
	// LogDirFromHost returns the folder of the components' logs in the same way.
	LogDirFromHost() string
}

// Sized is a cluster that may bear fewer specs at once than this machine's CPUs suggest.
type Sized interface {
	// Capacity returns how many specs it bears.
	Capacity() int
}

// Mortal is a cluster that can tell when a component ended without being asked to.
type Mortal interface {
	Deaths(ctx context.Context) []result.Disturbance
}

// Fragile is a cluster in which a component that has died stays dead, so that the specs may as well stop.
type Fragile interface {
	Mortal
	// Watch returns a context that also ends when a component dies.
	Watch(ctx context.Context) (context.Context, context.CancelFunc)
}

package cluster

import (
	"slices"

	"github.com/trueweight/trueweight/providers"
)

// ChangedSettings returns where a cluster of that type departs from upstream's defaults: the gateway's first, then those of every cell.
func (o Options) ChangedSettings(clusterType string) (changed []providers.ChangedSetting) {
	if tuned, ok := o.Provider.(providers.Tuned); ok {
		changed = slices.Clone(tuned.ChangedSettings())
	}
	changed = append(changed,
		providers.ChangedSetting{Setting: "one Rollouts controller, with no leader election", Reason: "A controller that a spec restarts would wait out its own old lease."},
		providers.ChangedSetting{Setting: "kube-controller-manager at 500 requests a second", Reason: "At 20, the pods and endpoints of specs that run together would queue."})
	if clusterType == Kind {
		changed = append(changed, providers.ChangedSetting{
			Setting: "requests reach a proxy that is not ready", Reason: "A readiness probe that a busy machine delays would pass for a failed request.",
		})
	}
	return changed
}

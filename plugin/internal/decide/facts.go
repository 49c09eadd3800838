package decide

import (
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/trueweight/trueweight/plugin/config"
	"github.com/trueweight/trueweight/plugin/internal/route"
)

// Facts is the cluster around one Rollout. A decision asks only for what it needs, so an idle Rollout costs no request.
type Facts interface {
	Now() time.Time
	ReplicaSets() ([]ReplicaSet, error)
	// RunningArms names the templates of the current experiment that have a pod. One that has ended has none.
	RunningArms() ([]string, error)
	// Endpoints counts the pods of a revision behind a Service. With no revision, any pod counts.
	Endpoints(service, revision string) (Endpoints, error)
	// Ports returns none for a Service that does not exist.
	Ports(service string) ([]corev1.ServicePort, error)
	// StoredSteps returns the steps as the API server has them. The copy that comes over RPC has lost its zeros.
	StoredSteps() ([]v1alpha1.CanaryStep, error)
	// Neighbours returns the routes of a kind in a namespace, or none where they may not be listed.
	Neighbours(kind config.Kind, namespace string) ([]*route.Route, error)
	// RequireFeatures returns an error unless the Gateway's class lists all the features.
	RequireFeatures(gateway route.Parent, features ...string) error
	// Gateway returns the zero value for one that cannot be read.
	Gateway(parent route.Parent) route.Gateway
	// TrafficPolicies returns those of a namespace, or none where they cannot be read.
	TrafficPolicies(namespace string) []route.TrafficPolicy
	// Attempt says which try at its current revision the Rollout is in.
	Attempt() (route.Attempt, error)
	// AbortIsDue reports whether the controller will abort for a failed analysis if this reconcile is let through.
	AbortIsDue() bool
}

// ReplicaSet is one revision of a Rollout.
type ReplicaSet struct {
	Name, Revision string
	Created        time.Time
	// Ready and Available leave out pods that are about to be scaled away.
	Ready, Available int64
	// Deadline, if set, is when the controller scales it to nothing.
	Deadline time.Time
}

// Endpoints are the ready pods behind a Service.
type Endpoints struct {
	// Absent is true where the cluster keeps no endpoints for the Service, and Hidden where they may not be read.
	Absent, Hidden bool
	// Ready names the pods, and Matching counts those of the revision that was asked about.
	Ready    []string
	Matching int
	// Written is the second in which the endpoints last changed. It is zero if that is not known.
	Written time.Time
}

// unknown is true where there is nothing to wait for.
func (e Endpoints) unknown() bool { return e.Absent || e.Hidden }

// replicaSet returns the zero value for a revision that has none.
func (c *Call) replicaSet(revision string) (ReplicaSet, error) {
	sets, err := c.facts.ReplicaSets()
	for _, rs := range sets {
		if rs.Revision == revision {
			return rs, err
		}
	}
	return ReplicaSet{}, err
}

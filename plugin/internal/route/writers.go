package route

import (
	"encoding/json"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// FieldManager is the name under which routes are written. GitOps ignore rules may refer to it.
const FieldManager = "gatewayAPI"

// RulesManager returns the field manager that last set spec.rules, or nothing if the route does not say.
func (r *Route) RulesManager() string {
	return r.lastWrite(func(entry metav1.ManagedFieldsEntry) bool {
		var fields struct {
			Spec struct {
				Rules json.RawMessage `json:"f:rules"`
			} `json:"f:spec"`
		}
		return entry.FieldsV1 != nil && json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) == nil && fields.Spec.Rules != nil
	}).Manager
}

// EditedByHand reports whether a person last set spec.rules. kubectl apply and replace are left out, since
// pipelines use those to sync from Git.
func (r *Route) EditedByHand() bool {
	manager := r.RulesManager()
	return manager == "kubectl-edit" || manager == "kubectl-patch"
}

// StatusWrittenAt returns the second in which the route's status was last written, or the zero time.
func (r *Route) StatusWrittenAt() time.Time {
	return r.lastWrite(func(entry metav1.ManagedFieldsEntry) bool { return entry.Subresource == "status" }).Time.Time
}

// WrittenAt returns the second in which the plugin last wrote the route, or the zero time.
func (r *Route) WrittenAt() time.Time {
	return r.lastWrite(func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == FieldManager }).Time.Time
}

func (r *Route) lastWrite(which func(metav1.ManagedFieldsEntry) bool) metav1.ManagedFieldsEntry {
	last := metav1.ManagedFieldsEntry{Time: &metav1.Time{}}
	for _, entry := range r.GetManagedFields() {
		if entry.Time != nil && entry.Time.After(last.Time.Time) && which(entry) {
			last = entry
		}
	}
	return last
}

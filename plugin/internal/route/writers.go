package route

import "time"

// FieldManager is the name under which routes are written. GitOps ignore rules may refer to it.
const FieldManager = "gatewayAPI"

// RulesManager returns the field manager that last set spec.rules, or nothing if the route does not say.
func (r *Route) RulesManager() string {
	manager, _ := r.lastWrite(func(entry object) bool { return entry.child("fieldsV1").child("f:spec")["f:rules"] != nil })
	return manager
}

// EditedByHand reports whether a person last set spec.rules. kubectl apply and replace are left out, since
// pipelines use those to sync from Git.
func (r *Route) EditedByHand() bool {
	manager := r.RulesManager()
	return manager == "kubectl-edit" || manager == "kubectl-patch"
}

// StatusWrittenAt returns the second in which the route's status was last written, or the zero time.
func (r *Route) StatusWrittenAt() time.Time {
	_, at := r.lastWrite(func(entry object) bool { return entry["subresource"] == "status" })
	return at
}

// WrittenAt returns the second in which the plugin last wrote the route, or the zero time.
func (r *Route) WrittenAt() time.Time {
	_, at := r.lastWrite(func(entry object) bool { return entry["manager"] == FieldManager })
	return at
}

// lastWrite reads the entries in place, since GetManagedFields would encode every list of fields anew.
func (r *Route) lastWrite(which func(entry object) bool) (manager string, last time.Time) {
	for _, entry := range object(r.Object).child("metadata").children("managedFields") {
		if at, _ := time.Parse(time.RFC3339, entry.text("time")); at.After(last) && which(entry) {
			manager, last = entry.text("manager"), at
		}
	}
	return manager, last
}

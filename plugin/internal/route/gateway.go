package route

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Gateway is a Gateway in any version. The zero value is one that could not be read.
type Gateway struct {
	// Missing is true if it does not exist.
	Missing  bool `json:"-"`
	Metadata struct {
		Generation int64 `json:"generation"`
	} `json:"metadata"`
	Spec struct {
		Class     string     `json:"gatewayClassName"`
		Listeners []listener `json:"listeners"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

type listener struct {
	Name     string `json:"name"`
	Port     int64  `json:"port"`
	Protocol string `json:"protocol"`
}

// Unprogrammed returns the condition by which the Gateway says that its proxies take no changes, if it does. One that
// lacks only an address or a replica takes them all the same.
func (g Gateway) Unprogrammed() *metav1.Condition {
	c := meta.FindStatusCondition(g.Status.Conditions, "Programmed")
	if c == nil || c.Status != metav1.ConditionFalse || c.ObservedGeneration != g.Metadata.Generation ||
		slices.Contains([]string{"AddressNotAssigned", "AddressNotUsable", "NoResources"}, c.Reason) {
		return nil
	}
	return c
}

// OnlyHTTPS reports whether all the listeners by which the parent could serve an HTTPRoute have TLS.
func (g Gateway) OnlyHTTPS(parent Parent) bool {
	serves := func(protocol string) bool {
		return slices.ContainsFunc(g.Spec.Listeners, func(l listener) bool {
			return l.Protocol == protocol && agree(l.Name, parent.Section) && agree(l.Port, parent.Port)
		})
	}
	return serves("HTTPS") && !serves("HTTP")
}

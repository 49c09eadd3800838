package manifest

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// Resolve returns what a reference in a namespace leads to.
func Resolve(from string, namespace *gatewayv1.Namespace, name gatewayv1.ObjectName) types.NamespacedName {
	return types.NamespacedName{Namespace: cmp.Or(string(ptr.Deref(namespace, "")), from), Name: string(name)}
}

// Namespaces has the labels of those that are known, by name.
type Namespaces map[string]labels.Set

// Admit reports whether an object in home allows attachments from a namespace. Where that takes labels which are not known,
// the namespace gets the benefit of the doubt, and the answer is not sure.
func (all Namespaces) Admit(allowed gatewayv1.RouteNamespaces, home, namespace string) (admitted, sure bool) {
	if from := ptr.Deref(allowed.From, gatewayv1.NamespacesFromSame); from != gatewayv1.NamespacesFromSelector {
		return from == gatewayv1.NamespacesFromAll || from == gatewayv1.NamespacesFromSame && namespace == home, true
	}
	selector, err := metav1.LabelSelectorAsSelector(allowed.Selector)
	if err != nil {
		return false, true
	}
	written, known := all[namespace]
	has := labels.Merge(written, labels.Set{corev1.LabelMetadataName: namespace})
	requirements, selects := selector.Requirements()
	sure = true
	for _, requirement := range requirements {
		if !known && !has.Has(requirement.Key()) {
			sure = false
		} else if !requirement.Matches(has) {
			return false, true
		}
	}
	return selects, sure
}

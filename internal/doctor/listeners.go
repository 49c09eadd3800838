package doctor

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/internal/manifest"
)

// checkListeners reports the test that leaves a route none of a parent's listeners.
func (e *exam) checkListeners(r *route, parent gatewayv1.ParentReference, listeners []gatewayv1.Listener) (attached bool) {
	key, namespace := r.parentKey(parent), r.Metadata.Namespace
	nearest, fit := manifest.Attach(manifest.Applicant{Kind: string(r.kind), Namespace: namespace, Hostnames: r.Spec.Hostnames}, parent, listeners, e.namespaces)
	refuse := func(lack, remedy string) {
		e.add(Error, "route-not-accepted", r.object(), fmt.Sprintf("%s has no listener %s%s", key, lack, among(nearest)), remedy)
	}
	switch fit {
	case manifest.NoListener:
		refuse("at all", "add one")
	case manifest.OtherName:
		refuse(fmt.Sprintf("named %q", *parent.SectionName), "correct sectionName in spec.parentRefs")
	case manifest.OtherPort:
		refuse(fmt.Sprintf("on port %d", *parent.Port), "correct port in spec.parentRefs")
	case manifest.OtherKind:
		refuse(fmt.Sprintf("that takes a %s", r.kind), "add one, or correct its protocol or allowedRoutes.kinds")
	case manifest.OtherHost:
		refuse("for "+strings.Join(r.hosts(), " or "), "correct the route's hostnames or the listener's hostname")
	case manifest.OtherNamespace:
		refuse("that admits routes from "+namespace, e.namespaceHint(namespace, key.Namespace)+"allow that namespace in the listener's allowedRoutes.namespaces")
	case manifest.Fits:
		if !slices.ContainsFunc(nearest, func(l manifest.Listener) bool { return l.SurelyAdmits(namespace, e.namespaces) }) {
			e.absent(reference{address{kind: namespaceKind, name: namespace}, "route-not-accepted", fmt.Sprintf("add it with the labels by which %s admits routes", key)}, r.object())
		}
	}
	return fit == manifest.Fits
}

func among(listeners []manifest.Listener) string {
	var names []string
	for _, l := range listeners {
		names = append(names, fmt.Sprintf("%s (%s %s:%d)", l.Name, l.Protocol, ptr.Deref(l.Hostname, ""), l.Port))
	}
	if names == nil {
		return ""
	}
	return " among " + strings.Join(names, ", ")
}

// Package profile says what each gateway needs from the plugin. The plugin, doctor and the docs' table of gateways all
// read it, and nothing else names a gateway.
package profile

import (
	"cmp"
	"slices"
	"time"

	"github.com/trueweight/trueweight/plugin/config"
)

// Profile is one implementation of the Gateway API. The zero value is the plain API, which an unknown gateway gets.
type Profile struct {
	Name string
	// Controllers are the values of controllerName that it has by default.
	Controllers []string
	// Tested is true if the specs run on it. The others are known from their sources and their users' reports.
	Tested bool
	Needs
	Offers
}

// Needs are the ways in which a gateway departs from the Gateway API.
type Needs struct {
	// MaxWeight bounds the sum of a rule's weights. Zero means config.DefaultMaxWeight.
	MaxWeight int64
	// RoundsPerPod means that a weight is divided among the pods and rounded, so that only large weights are exact.
	RoundsPerPod bool
	// RemainderToLast means that shares are rounded, and that the last backend gets the remainder even at weight 0.
	// That can be negative, which stops the whole gateway. Weights that add up to 100 leave none.
	RemainderToLast bool
	// RejectsZero lists the kinds of route on which a weight of 0 keeps the previous weights in force.
	RejectsZero []config.Kind
	// FailsOnEmptyService means that a Service with no endpoints takes other routes down, even at weight 0.
	FailsOnEmptyService bool
	// MayFreezeOnSharedPods means that some releases take no more updates while two Services of a rule select one pod.
	MayFreezeOnSharedPods bool
	// FixedOrder means that a rule which changes its index can fail requests, and hold up other routes.
	FixedOrder bool
	// HeaderMayOutrankPath means that with some settings, which no status shows, a match with a header beats one with a longer path,
	// and the order of rules breaks no tie.
	HeaderMayOutrankPath bool
	// HashPolicies means that a BackendTrafficPolicy with a consistent hash overrides the weights, unless a backend has a filter.
	HashPolicies bool
	// ReportsProgrammed means that a route's Programmed condition turns true whenever the proxies take new weights.
	ReportsProgrammed bool
	// Lag is how long the proxies take to use a change after the route's status has confirmed it.
	Lag time.Duration
	// EndpointLag is how much longer they take to use a Service's new endpoints than to use a weight.
	EndpointLag time.Duration
	// NewServiceLag is how long they can take to learn of a Service that was made before its pods, as an experiment's is.
	NewServiceLag time.Duration
}

// Offers are the things that a gateway is known to do right.
type Offers struct {
	// Mirror is mirroring every request, and MirrorPercent a part of them.
	Mirror, MirrorPercent bool
	// Cookie is adding a response header for one backend of one rule. No feature name of the API covers it.
	Cookie bool
	// WholeRoutePolicies means that no policy can attach to a rule by name, so that a copy of a rule escapes none.
	WholeRoutePolicies bool
}

// For returns the profile of a controllerName.
func For(controller string) Profile {
	for _, p := range known {
		if slices.Contains(p.Controllers, controller) {
			return p
		}
	}
	return Profile{}
}

// MayRejectZero reports whether any gateway is known to reject a weight of 0 on a kind of route.
func MayRejectZero(kind config.Kind) bool {
	return slices.ContainsFunc(known, func(p Profile) bool { return slices.Contains(p.RejectsZero, kind) })
}

// Limit returns the most that the weights of a rule may add up to.
func (n Needs) Limit() int64 { return cmp.Or(n.MaxWeight, config.DefaultMaxWeight) }

// Strictest returns what suits all the gateways of a route.
func Strictest(profiles ...Profile) Profile {
	if len(profiles) == 0 {
		return Profile{}
	}
	all := profiles[0]
	for _, p := range profiles[1:] {
		all.Needs = Needs{
			MaxWeight:             min(all.Limit(), p.Limit()),
			RoundsPerPod:          all.RoundsPerPod || p.RoundsPerPod,
			RemainderToLast:       all.RemainderToLast || p.RemainderToLast,
			RejectsZero:           slices.Concat(all.RejectsZero, p.RejectsZero),
			FailsOnEmptyService:   all.FailsOnEmptyService || p.FailsOnEmptyService,
			MayFreezeOnSharedPods: all.MayFreezeOnSharedPods || p.MayFreezeOnSharedPods,
			FixedOrder:            all.FixedOrder || p.FixedOrder,
			HeaderMayOutrankPath:  all.HeaderMayOutrankPath || p.HeaderMayOutrankPath,
			HashPolicies:          all.HashPolicies || p.HashPolicies,
			ReportsProgrammed:     all.ReportsProgrammed || p.ReportsProgrammed,
			Lag:                   max(all.Lag, p.Lag),
			EndpointLag:           max(all.EndpointLag, p.EndpointLag),
			NewServiceLag:         max(all.NewServiceLag, p.NewServiceLag),
		}
		all.Offers = Offers{
			Mirror:             all.Mirror && p.Mirror,
			MirrorPercent:      all.MirrorPercent && p.MirrorPercent,
			Cookie:             all.Cookie && p.Cookie,
			WholeRoutePolicies: all.WholeRoutePolicies && p.WholeRoutePolicies,
		}
	}
	return all
}

package rehearse

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/internal/manifest"
	"github.com/trueweight/trueweight/suites/framework/feature"
)

const (
	// The API allows a Gateway 64 listeners, of which the cell has a few, and a route 16 hostnames and 32 parents.
	maxListeners = 56
	maxHostnames = 16
	maxParents   = 32
)

// placeRoute puts a route on the cell's Gateway as it is on the user's. The cell has one port for each protocol, so a suffix
// on the hostnames keeps the entrances apart.
func (p *planner) placeRoute(r *Route, source *sourceRoute) {
	attachments := p.inventory.attachments(source)
	// The first hostname gets the requests, and most clients use HTTPS.
	if i := slices.IndexFunc(attachments, attachment.Terminates); i > 0 {
		attachments[0], attachments[i] = attachments[i], attachments[0]
	}
	var written, needed []gatewayv1.Hostname
	for _, a := range attachments {
		r.Sections = appendNew(r.Sections, p.section(a))
		if a.refusal != "" {
			r.Refusal = a.refusal
			p.note("Warning", "%s", a.refusal)
		} else if a.Listener != nil && !a.SurelyAdmits(r.Namespace, p.inventory.namespaces) {
			p.notCovered("whether the listener %s of Gateway %s selects Namespace %s, which is not in the manifests", a.Name, a.Owner, r.Namespace)
		}
		if ownsListener(r.Kind) {
			continue
		}
		if a.web() {
			p.addRivals(a, a.Serves(source.Spec.Hostnames))
		}
		names := source.Spec.Hostnames
		if len(names) == 0 {
			names = a.Serves(nil)
		}
		for _, name := range names {
			if name == "*" {
				name = "any-host"
			}
			written = appendNew(written, p.hostname(name, a))
			for _, served := range a.Serves([]gatewayv1.Hostname{name}) {
				r.served, needed = appendNew(r.served, p.hostname(served, a)), appendNew(needed, p.hostname(name, a))
			}
		}
	}
	if len(written) > maxHostnames {
		p.leftOut("some hostnames of %s, which has more than %d on all its ports together", r.title, maxHostnames)
		written = slices.DeleteFunc(written, func(name gatewayv1.Hostname) bool { return len(needed) > 0 && !slices.Contains(needed, name) })
		written = written[:min(len(written), maxHostnames)]
		r.served = slices.DeleteFunc(r.served, func(served gatewayv1.Hostname) bool {
			return !slices.ContainsFunc(written, func(name gatewayv1.Hostname) bool { return manifest.Covers(name, served) })
		})
	}
	if r.Spec.Hostnames = written; len(r.served) == 0 {
		r.served = written
	}
}

// addRivals adds the other listeners on the port that serve one of the hostnames, since the most specific may take its
// requests even with no route.
func (p *planner) addRivals(a attachment, hostnames []gatewayv1.Hostname) {
	listeners := p.inventory.gateways[a.Owner].Spec.Listeners
	for i, other := range listeners {
		if other.Port == a.Port && other.Hostname != nil && slices.ContainsFunc(hostnames, func(name gatewayv1.Hostname) bool { return manifest.Covers(*other.Hostname, name) }) {
			p.section(attachment{listener: listener{Listener: &listeners[i], Owner: a.Owner}, entrance: a.entrance})
		}
	}
}

func (p *planner) hostname(name gatewayv1.Hostname, a attachment) gatewayv1.Hostname {
	p.entrances = appendNew(p.entrances, a.entrance)
	suffix := fmt.Sprintf(".l%d.%s", slices.Index(p.entrances, a.entrance), p.site.Domain)
	if a.web() && p.protocol(a) == gatewayv1.HTTPSProtocolType {
		p.secure = appendNew(p.secure, suffix)
	}
	return name + gatewayv1.Hostname(suffix)
}

func (p *planner) protocol(a attachment) gatewayv1.ProtocolType {
	if !a.Terminates() || a.web() && p.site.Has(feature.HTTPS) {
		return a.Protocol
	}
	p.changed("the listener %s of Gateway %s does not terminate TLS, since the cell has no such listener", a.Name, a.Owner)
	return gatewayv1.HTTPProtocolType
}

// section returns the name of the listener that stands for the user's. It is empty where the cell's own does as well.
func (p *planner) section(a attachment) gatewayv1.SectionName {
	if a.Owner == (key{}) {
		p.changed("routes whose Gateway is not in the manifests are on the cell's, which takes any route")
		return ""
	}
	p.use("Gateway", a.Owner.Namespace, a.Owner.Name)
	if a.Listener == nil {
		return "no-such-listener"
	}
	if a.HasOwnProtocol() {
		p.changed("the cell's own listener stands for %s of Gateway %s, whose protocol is %s", a.Name, a.Owner, a.Protocol)
	}
	protocol := p.protocol(a)
	if !a.web() || protocol == gatewayv1.HTTPProtocolType && a.Hostname == nil && a.refusal == "" {
		return ""
	}
	if i := slices.Index(p.copied, a.listener); i >= 0 {
		return p.Listeners[i].Name
	}
	copied := gatewayv1.Listener{
		Name:     gatewayv1.SectionName(fmt.Sprintf("%.60s-%d-%s", strings.ReplaceAll(string(a.Name), ".", "-"), len(p.copied), p.site.Namespace)),
		Protocol: protocol, Hostname: new(p.hostname(a.Serves(nil)[0], a)),
		AllowedRoutes: &gatewayv1.AllowedRoutes{Kinds: a.Allowed().Kinds},
	}
	if protocol == gatewayv1.HTTPSProtocolType {
		p.changed("the listener %s of Gateway %s has a generated certificate, and none of your TLS options", a.Name, a.Owner)
	}
	p.copied, p.Listeners, p.Alone = append(p.copied, a.listener), append(p.Listeners, copied), true
	return copied.Name
}

// finishListeners has each listener allow the namespaces that stand for those which the user's allows.
func (p *planner) finishListeners() error {
	if len(p.Listeners) > maxListeners || slices.ContainsFunc(p.Routes, func(r *Route) bool { return len(r.Sections) > maxParents }) {
		return fmt.Errorf("a rehearsal takes %d listeners, and %d for one route: name a sectionName in the routes, or use --leave-out Gateway", maxListeners, maxParents)
	}
	for i, l := range p.copied {
		// The list may not be empty.
		allowed := []string{p.site.Gateway.Namespace}
		for _, namespace := range slices.Sorted(maps.Keys(p.moved)) {
			if admitted, _ := l.Admits(namespace, p.inventory.namespaces); admitted {
				allowed = append(allowed, p.moved[namespace])
			}
		}
		p.Listeners[i].AllowedRoutes.Namespaces = &gatewayv1.RouteNamespaces{From: new(gatewayv1.NamespacesFromSelector), Selector: &metav1.LabelSelector{
			MatchExpressions: []metav1.LabelSelectorRequirement{{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: allowed}},
		}}
	}
	return nil
}

package doctor

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/trueweight/trueweight/plugin"
	"github.com/trueweight/trueweight/plugin/config"
)

// The planner compares a sticky or mirror rule with every rule of every route that it is given. This file gives it only the
// routes that may want the same requests, so that many Rollouts on one hostname do not take quadratic time.

// site is where routes compete for requests. Its host is empty for routes that name none.
type site struct {
	kind            config.Kind
	namespace, host string
	parent          types.NamespacedName
}

// demands are the parts of a request for which a match asks one value. Matches that ask different values do not compete.
type demands map[string]string

const pathPart = "path"

// lookalikes are routes with the same matches and parents.
type lookalikes struct {
	matches []demands
	routes  []*route
}

// crowd is the routes of one site.
type crowd struct {
	groups map[string]*lookalikes
	// asking has the groups by a part and its value, and indifferent those with a match that asks nothing of a part.
	asking      map[[2]string][]*lookalikes
	indifferent map[string][]*lookalikes
}

type matcher struct {
	Type, Name, Value, Service, Method string
}

// matchList is the matches of an HTTPRoute's or a GRPCRoute's rule.
type matchList struct {
	Matches []struct {
		Path                 matcher
		Headers, QueryParams []matcher
		// Method is a verb or a matcher.
		Method json.RawMessage
	}
}

// matches returns each rule's demands, and a text that is the same only for routes that match alike.
func (r *route) matches() (byRule [][]demands, signature string) {
	var spec struct {
		ParentRefs json.RawMessage
		Rules      []matchList
	}
	text, _ := json.Marshal(r.whole.Object["spec"]) // It came from JSON.
	_ = json.Unmarshal(text, &spec)                 // What has the wrong type demands nothing, and so competes with all.
	for _, rl := range spec.Rules {
		var all []demands
		for _, m := range rl.Matches {
			d := demands{}
			ask := func(part, kind, value string) {
				if value != "" && kind != "RegularExpression" {
					d[part] = value
				}
			}
			var call matcher
			_ = json.Unmarshal(m.Method, &call) // A verb tells few routes apart.
			ask(pathPart, m.Path.Type, strings.TrimRight(m.Path.Value, "/")+"/")
			ask("service", call.Type, call.Service)
			ask("method", call.Type, call.Method)
			for _, h := range m.Headers {
				ask("header "+strings.ToLower(h.Name), h.Type, h.Value)
			}
			for _, q := range m.QueryParams {
				ask("query "+q.Name, q.Type, q.Value)
			}
			all = append(all, d)
		}
		if all == nil {
			all = []demands{{pathPart: "/"}}
		}
		byRule = append(byRule, all)
	}
	return byRule, fmt.Sprintf("%q%q", spec, r.Metadata.Annotations[plugin.Annotation])
}

func (r *route) sites() (sites []site) {
	hosts := r.hosts()
	if len(hosts) == 0 {
		hosts = []string{""}
	}
	for _, parent := range r.Spec.ParentRefs {
		for _, host := range hosts {
			sites = append(sites, site{r.kind, r.Metadata.Namespace, strings.ToLower(host), r.parentKey(parent)})
		}
	}
	return sites
}

func (c *crowd) add(r *route, matches []demands, signature string) {
	if group := c.groups[signature]; group != nil {
		if group.routes[len(group.routes)-1] != r {
			group.routes = append(group.routes, r)
		}
		return
	}
	group := &lookalikes{matches, []*route{r}}
	c.groups[signature] = group
	for _, d := range matches {
		for part, value := range d {
			// A path competes with those above it, whose copies can come to outrank it.
			for end := range len(value) {
				if end == len(value)-1 || part == pathPart && value[end] == '/' {
					key := [2]string{part, value[:end+1]}
					c.asking[key] = append(c.asking[key], group)
				}
			}
		}
	}
}

func (c *crowd) indifferentTo(part string) []*lookalikes {
	groups, known := c.indifferent[part]
	if !known {
		for _, group := range c.groups {
			if slices.ContainsFunc(group.matches, func(d demands) bool { return d[part] == "" }) {
				groups = append(groups, group)
			}
		}
		c.indifferent[part] = groups
	}
	return groups
}

// rivals goes by the part that leaves the fewest. A match with no demand on the path has a regex, which competes only with others.
func (c *crowd) rivals(d demands) []*lookalikes {
	size := func(part string) int { return len(c.asking[[2]string{part, d[part]}]) + len(c.indifferentTo(part)) }
	part := slices.MinFunc(append(slices.Collect(maps.Keys(d)), pathPart), func(a, b string) int { return cmp.Or(size(a)-size(b), cmp.Compare(a, b)) })
	return slices.Concat(c.asking[[2]string{part, d[part]}], c.indifferentTo(part))
}

func (e *exam) indexCrowds() {
	e.crowds = map[site]*crowd{}
	for _, r := range e.routes[routeTag{}] {
		byRule, signature := r.matches()
		for _, s := range r.sites() {
			if e.crowds[s] == nil {
				e.crowds[s] = &crowd{map[string]*lookalikes{}, map[[2]string][]*lookalikes{}, map[string][]*lookalikes{}}
			}
			e.crowds[s].add(r, slices.Concat(byRule...), signature)
		}
	}
}

// neighbours returns the routes from which a copy of one of the Rollout's rules may take requests.
func (e *exam) neighbours(routes []*driven) (found []*unstructured.Unstructured) {
	if e.crowds == nil {
		e.indexCrowds()
	}
	rivals := sets.New[*route]()
	for _, r := range routes {
		byRule, _ := r.matches()
		for _, s := range r.sites() {
			for _, source := range r.sources {
				for _, d := range byRule[source.Index] {
					for _, group := range e.crowds[s].rivals(d) {
						// One that is not the Rollout's own stands for the rest.
						rivals.Insert(group.routes[:min(len(group.routes), len(routes)+1)]...)
					}
				}
			}
		}
	}
	for _, r := range slices.SortedFunc(maps.Keys(rivals), func(a, b *route) int { return cmp.Compare(a.object(), b.object()) }) {
		found = append(found, r.whole)
	}
	return found
}

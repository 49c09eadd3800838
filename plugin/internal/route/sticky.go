package route

import (
	"fmt"
	"slices"
	"strings"

	"github.com/trueweight/trueweight/plugin/config"
)

// everyone is the share of all clients. Shares are in millionths.
const everyone = 1_000_000

// pinMark opens a group in the regex of every pin. It matches nothing by itself, and tells a pin from a user's rule
// even where the rule's name and the annotation are gone. Like the annotation, it must stay known to later releases.
const pinMark = "(?P<trueweight>"

// anyClient matches every value of the pins' header.
const anyClient = pinMark + ".*)"

// Sticky asks for pins: copies of the source rules that keep each client on one side.
type Sticky struct {
	config.Sticky
	Attempt Attempt
	// Steps are the splits of all the Rollout's weight steps, in order.
	Steps []Split
	// Denied, if set, is why the route may not have pins.
	Denied error
}

// pin is the part of a source rule's clients that one copy takes.
type pin struct {
	// pattern is a regex for the header that tells the clients apart.
	pattern string
	// split divides those clients. Unless it gives all of them to one side, they are drawn again.
	split Split
}

var (
	allStable = Split{Max: 1}
	allCanary = Split{Max: 1, Canary: 1}
)

// pinner is a mode of stickiness.
type pinner interface {
	header() string
	// pins returns those for a share of the canary between none and everyone. Among pins that match, the first wins.
	pins(share int64) []pin
	// most is the largest number of pins at any step.
	most() int
}

func (p *planner) pinner() pinner {
	if p.Sticky.By != nil {
		return newByID(*p.Sticky.By, p.key(), p.Sticky.Attempt)
	}
	return newByCookie(*p.Sticky, p.key())
}

// cookiePattern matches a Cookie header that has the named cookie with such a value. It is written for the whole
// header and for any case, since some gateways search, others match the whole value, and Kong may lower it first.
func cookiePattern(name, value string) string {
	return "(?i)^(?:.*; *)?" + strings.ReplaceAll(name, ".", "[.]") + "=" + pinMark + value + ")(?:;.*)?$"
}

// isPin reports whether any Rollout added the rule as a pin.
func (r *Route) isPin(rl rule) bool {
	return slices.ContainsFunc(r.matches(rl)[0].headers, func(h condition) bool { return strings.Contains(h.value, pinMark) })
}

// share returns the canary's part of a source rule's clients.
func (v view) share(r rule) int64 { return shareOf(v.weight(r, v.Stable), v.weight(r, v.Canary)) }

func shareOf(stable, canary int64) int64 {
	if canary == 0 || stable == 0 {
		return min(canary, 1) * everyone
	}
	return min(max(canary*everyone/(stable+canary), 1), everyone-1)
}

func divides(share int64) bool { return share > 0 && share < everyone }

// pinRules returns the pins for the weights that the source rules now have, and stand-ins for the most that any step
// needs. It refuses the route even at weight 0, so that a canary which cannot be sticky never begins.
func (p *planner) pinRules() (pins, room []added) {
	if p.Sticky == nil {
		return nil, nil
	}
	mode, err := p.pinner(), p.Sticky.Denied
	for _, source := range p.sources {
		if err == nil {
			err = p.checkPinnable(source, mode.header())
		}
		room = append(room, slices.Repeat([]added{{rule: source}}, mode.most())...)
	}
	if err == nil {
		err = p.checkLimits(room)
	}
	if err != nil {
		p.refuse(fmt.Errorf("sticky is refused: %w", err))
		p.result.Unpinned = slices.ContainsFunc(p.sources, func(r rule) bool { return divides(p.share(r)) })
		return nil, nil
	}
	for _, source := range p.sources {
		if share := p.share(source); divides(share) {
			for _, each := range mode.pins(share) {
				pins = append(pins, p.pinRule(source, condition{name: mode.header(), kind: regex, value: each.pattern}, each.split))
			}
		}
	}
	return pins, room
}

func (p *planner) pinRule(source rule, header condition, split Split) added {
	copied := added{step: config.StickyRuleName, source: source, pin: true}
	copied.object = source.clone()
	var matches []object
	for _, m := range p.route.matches(source) {
		narrowed, _, _ := m.withHeaders([]condition{header}) // checkPinnable has tried it.
		matches = append(matches, narrowed.encode())
	}
	copied.setChildren("matches", matches)
	switch split.Canary {
	case 0:
		copied.setBackends(p.refs(copied.rule, p.Stable))
	case split.Max:
		copied.setBackends(p.refs(copied.rule, p.Canary))
	default:
		weights := split.weights()
		p.setWeights(copied.rule, weights[0], weights[1])
	}
	return copied
}

// checkPinnable says why copies of the rule, which serve ordinary clients, could not be trusted to do so.
func (p *planner) checkPinnable(source rule, header string) error {
	if others := p.thirdBackends(source); len(others) > 0 {
		return fmt.Errorf("%s also has backend %q, which no pinned client would reach: move that to a rule of its own", source, others[0].text("name"))
	}
	if err := p.checkNamedCopy(source, "pinned clients"); err != nil {
		return err
	}
	if p.Sticky.Cookie != nil {
		if err := p.checkCookieFilter(source); err != nil {
			return err
		}
	}
	rivals := slices.Concat(p.rivals(source), p.neighbourRivals())
	for _, m := range p.route.matches(source) {
		if headerIndex(m.headers, header) >= 0 {
			return fmt.Errorf("%s already matches header %q, and a match can hold a header only once: tell clients apart by another, with sticky.by.header", source, header)
		}
		narrowed, _, err := m.withHeaders([]condition{{name: header, kind: regex}})
		if err != nil {
			return fmt.Errorf("%s %w", source, err)
		}
		if i := slices.IndexFunc(rivals, func(r rival) bool { return r.losesToPin(m, narrowed) }); i >= 0 {
			return fmt.Errorf("the copies of %s would take requests from %s: give that rule a longer path, or let the Rollout drive it too", source, rivals[i].owner)
		}
		if p.ranksByHeaders() && !p.Sticky.By.AnyGateway {
			if i := slices.IndexFunc(rivals, func(r rival) bool { return r.losesToHeader(m, narrowed) }); i >= 0 {
				return fmt.Errorf("the copies of %s would take requests from %s, since by default %s ranks a header above a path and ignores the order of rules: "+
					"move that rule to another hostname, or use router_flavor: expressions and set sticky.by.anyGateway: true", source, rivals[i].owner, p.Profile.Name)
			}
		}
	}
	return nil
}

// ranksByHeaders reports whether pins may meet a router in which the match with more headers wins, and either of two equal ones.
func (p *planner) ranksByHeaders() bool {
	return p.Sticky != nil && p.Sticky.By != nil && p.Profile.HeaderMayOutrankPath
}

// abovePins returns a header rule's match once more, with the pins' header too, where its earlier place would not let it win.
func (p *planner) abovePins(m match) []object {
	if !p.ranksByHeaders() || headerIndex(m.headers, p.pinner().header()) >= 0 {
		return nil
	}
	above, _, err := m.withHeaders([]condition{{name: p.pinner().header(), kind: regex, value: anyClient}})
	if err != nil {
		return nil // No pin has more headers than one that is at the limit.
	}
	return []object{above.encode()}
}

// losesToPin counts a tie with another route as a loss, since the older route wins it.
func (r rival) losesToPin(source, narrowed match) bool {
	tied := r.elsewhere && compareRank(narrowed, r.match) == 0 && narrowed.overlaps(r.match)
	return !r.copied && !r.ours && (tied || r.losesTo(source, narrowed))
}

// losesToHeader is losesToPin where the match with more headers wins, whatever the paths, and any tie may be lost.
func (r rival) losesToHeader(source, narrowed match) bool {
	outranked := compareRank(r.match, source) > 0 && len(r.headers) < len(narrowed.headers)
	return !r.copied && !r.ours && (outranked || compareRank(narrowed, r.match) == 0) && narrowed.overlaps(r.match)
}

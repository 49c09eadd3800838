package route

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/trueweight/trueweight/plugin/config"
)

const (
	setCookie      = "Set-Cookie"
	responseFilter = "responseHeaderModifier"
)

// ownCookie recognises what the plugin has the gateway set. Like pinMark, it must stay known to later releases.
var ownCookie = regexp.MustCompile(`^[^=]+=tw-[0-9a-f]{12}-(canary|stable-[0-9]+);`)

// byCookie has the gateway note each draw in a cookie: the canary, or stable at some share. When the share has grown,
// a client on stable is drawn again, at just the odds that bring such clients to the new share. Each earlier share has
// its own odds, and so its own rule, because a client may have been away for several steps.
type byCookie struct {
	config.Cookie
	// token makes the cookies of every other attempt match nothing.
	token  string
	shares []int64
	limit  int64
}

func newByCookie(s Sticky, rollout string) byCookie {
	b := byCookie{Cookie: *s.Cookie, token: "tw-" + digest([]string{rollout, s.Attempt.Revision, fmt.Sprint(s.Attempt.Number, s.Attempt.Aborts)})[:12]}
	for _, split := range s.Steps {
		weights := split.weights()
		if share := shareOf(weights[0], weights[1]); divides(share) && !slices.Contains(b.shares, share) {
			b.shares, b.limit = append(b.shares, share), split.Limit
		}
	}
	return b
}

func (byCookie) header() string { return "Cookie" }

func (b byCookie) most() int { return 1 + max(1, len(b.shares)) }

func (b byCookie) canary() string { return b.token + "-canary" }

func (b byCookie) stable(share string) string { return b.token + "-stable-" + share }

func (b byCookie) pins(share int64) []pin {
	var redraws []pin
	// A later share counts too: another route or proxy may be a step ahead.
	settled := []string{strconv.FormatInt(share, 10)}
	for _, other := range b.shares {
		if text := strconv.FormatInt(other, 10); other > share {
			settled = append(settled, text)
		} else if other < share && len(redraws) < b.most()-2 {
			redraws = append(redraws, pin{cookiePattern(b.Name, b.stable(text)), Split{Max: everyone - other, Canary: share - other, Limit: b.limit}})
		}
	}
	return append([]pin{
		{cookiePattern(b.Name, b.canary()), allCanary},
		{cookiePattern(b.Name, b.stable("(?:"+strings.Join(settled, "|")+")")), allStable},
	}, redraws...)
}

func (b byCookie) line(value string) string {
	return (&http.Cookie{
		Name: b.Name, Value: value, Path: b.Path, Domain: b.Domain, MaxAge: int(b.Lifetime.Seconds()), Secure: ptr.Deref(b.Secure, false), SameSite: b.SameSite, HttpOnly: true,
	}).String()
}

// addCookies has each rule that draws a side tell the client which it got. It comes after all copies have been made.
func (p *planner) addCookies(copies []added) {
	if p.Sticky == nil || p.Sticky.Cookie == nil {
		return
	}
	mode := newByCookie(*p.Sticky, p.key())
	var done []int
	for _, c := range copies {
		if !c.pin {
			continue
		}
		var drawing []rule
		if !slices.Contains(done, c.source.index) {
			drawing, done = append(drawing, c.source), append(done, c.source.index)
		}
		if p.holds(c.rule, p.Stable) && p.holds(c.rule, p.Canary) {
			drawing = append(drawing, c.rule)
		}
		for _, r := range drawing {
			addCookie(p.refs(r, p.Canary), mode.line(mode.canary()))
			addCookie(p.refs(r, p.Stable), mode.line(mode.stable(strconv.FormatInt(p.share(c.source), 10))))
		}
	}
}

// addCookie adds the header rather than sets it, which keeps the app's own cookies.
func addCookie(refs []object, line string) {
	for _, ref := range refs {
		// A reference may have only one filter of this type.
		modifier := responseModifier(ref)
		if modifier == nil {
			modifier = object{}
			ref.setChildren("filters", append(ref.children("filters"), object{"type": "ResponseHeaderModifier", responseFilter: map[string]any(modifier)}))
		}
		modifier.setChildren("add", append(modifier.children("add"), object{"name": setCookie, "value": line}))
	}
}

// removeCookies undoes addCookies, whatever the settings and the annotation now say.
func (p *planner) removeCookies(rules []rule) {
	for _, r := range rules {
		for _, ref := range slices.Concat(p.refs(r, p.Stable), p.refs(r, p.Canary)) {
			if responseModifier(ref).dropChildren("add", func(header object) bool { return ownCookie.MatchString(header.text("value")) }) {
				ref.dropChildren("filters", func(filter object) bool {
					return filter.child(responseFilter) != nil && len(filter.child(responseFilter)) == 0
				})
			}
		}
	}
}

func responseModifier(holder object) object {
	for _, filter := range holder.children("filters") {
		if modifier := filter.child(responseFilter); modifier != nil {
			return modifier
		}
	}
	return nil
}

// checkCookieFilter says why the rule's references cannot set the cookie.
func (p *planner) checkCookieFilter(source rule) error {
	if p.route.Kind != config.HTTPRoute {
		return errors.New("gRPC clients keep no cookies: use sticky.by")
	}
	for i, holder := range append([]object{source.object}, source.backends()...) {
		modifier, onRule := responseModifier(holder), i == 0
		changed, _ := modifier["remove"].([]any)
		headers := modifier.children("set")
		if !onRule {
			headers = append(headers, modifier.children("add")...) // A filter can add each header only once.
		}
		for _, header := range headers {
			changed = append(slices.Clip(changed), header["name"])
		}
		switch {
		case slices.ContainsFunc(changed, func(name any) bool { return strings.EqualFold(fmt.Sprint(name), setCookie) }):
			return fmt.Errorf("a filter of %s already changes %s: use sticky.by, or let only the rule's own filter add that header", source, setCookie)
		case !onRule && (len(modifier.children("add")) >= maxHeaders || modifier == nil && len(holder.children("filters")) >= maxFilters):
			return fmt.Errorf("backend %q of %s has no room for another filter or header: use sticky.by", holder.text("name"), source)
		}
	}
	return nil
}

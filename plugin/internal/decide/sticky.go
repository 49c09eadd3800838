package decide

import (
	"cmp"
	"fmt"

	"github.com/trueweight/trueweight/plugin/config"
	"github.com/trueweight/trueweight/plugin/internal/route"
)

// cookieControllers are those of the gateways on which the spec sticky-cookie passes. No feature name covers a response
// header on one backend, and some gateways give it to every route that has the same Service.
var cookieControllers = []string{"istio.io/gateway-controller", "projectcontour.io/gateway-controller"}

// chooseSticky asks for pins while a canary goes forward, and until its promotion has moved the traffic back.
// The way back gets none, so they go in its first write.
func (p *planning) chooseSticky(denied map[string]error) {
	if p.Config.Sticky == nil || p.Target.Stray || p.stopped() || !p.Target.Kind.HasHeaders() || !p.Phase.Forward() && (p.Phase != AtRest || !p.promoted()) {
		return
	}
	sticky := &route.Sticky{Sticky: *p.Config.Sticky}
	for _, step := range p.strategy().Steps {
		if step.SetWeight != nil {
			sticky.Steps = append(sticky.Steps, p.splitAt(*step.SetWeight))
		}
	}
	attempt, attemptErr := p.facts.Attempt()
	sticky.Attempt = attempt
	sticky.Denied = cmp.Or(denied[config.StickyRuleName], p.cookiePermitted(), attemptErr, p.addNeighbours())
	p.intent.Sticky = sticky
}

func (p *planning) cookiePermitted() error {
	if cookie := p.Config.Sticky.Cookie; cookie == nil || cookie.AnyGateway || p.Target.Kind != config.HTTPRoute {
		return nil
	}
	if err := eachGateway(p.Live, func(gateway route.Parent) error { return p.facts.RequireController(gateway, cookieControllers...) }); err != nil {
		return fmt.Errorf("the gateway is not known to set a cookie safely: %w. Use sticky.by, which suits every gateway. "+
			"Or let the controller get gateways and gatewayclasses (deploy/rbac-mirror.yaml), or set sticky.cookie.anyGateway: true", err)
	}
	return nil
}

// Package router answers the Rollouts controller's calls. It gathers facts, has package route plan each route,
// writes what differs, and decides what the controller is told.
//
// Two rules outrank the rest. The way back is never blocked: in an abort, a rollback, a first deploy and at rest,
// faults are Events, because an error stops the controller from scaling. And a Rollout never advances on what did
// not happen: going forward, a weight step is held by NotVerified, and an error is kept for bad config and for
// steps that nothing else can hold.
package router

import (
	"context"
	"fmt"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/argoproj/argo-rollouts/utils/plugin/types"
	"github.com/hashicorp/go-hclog"

	"github.com/trueweight/trueweight/plugin/internal/kube"
)

// Router implements the traffic router RPC interface. What it remembers between calls only saves requests
// and repeated Events: all state is on the routes.
type Router struct {
	log     hclog.Logger
	limit   kube.Limit
	timeout time.Duration

	mu     sync.Mutex
	client *kube.Client

	// warned holds the Events sent lately, idle the Rollouts that SetWeight has just found nothing to do for,
	// and failedChecks the analyses that an earlier call has seen fail.
	warned, idle, failedChecks *recent
}

// New returns a Router whose calls each end within timeout.
func New(log hclog.Logger, limit kube.Limit, timeout time.Duration) *Router {
	return &Router{
		log: log, limit: limit, timeout: timeout,
		warned: newRecent(10 * time.Minute), idle: newRecent(time.Second), failedChecks: newRecent(10 * time.Minute),
	}
}

// InitPlugin never fails, since the controller would not call it again. Each call connects if need be.
func (r *Router) InitPlugin() types.RpcError {
	if _, err := r.connect(); err != nil {
		r.log.Error("cannot connect yet", "error", err)
	}
	return types.RpcError{}
}

func (r *Router) connect() (client *kube.Client, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.client == nil {
		r.client, err = kube.Connect(r.limit)
	}
	return r.client, err
}

// Type names the router in the controller's log.
func (r *Router) Type() string { return "GatewayAPI" }

// UpdateHash has nothing to do: routes name Services, and the controller points those at the pods.
func (r *Router) UpdateHash(*v1alpha1.Rollout, string, string, []v1alpha1.WeightDestination) types.RpcError {
	return types.RpcError{}
}

// SetWeight brings every route to the given weights and to the header and mirror steps reached so far.
func (r *Router) SetWeight(ro *v1alpha1.Rollout, weight int32, others []v1alpha1.WeightDestination) types.RpcError {
	err := r.serve("SetWeight", ro, func(ctx context.Context, c *call) error { return c.setWeight(ctx, c.split(weight, others)) })
	// The controller uses this one as a format string.
	err.ErrorString = strings.ReplaceAll(err.ErrorString, "%", "%%")
	return err
}

// SetHeaderRoute adds a header route, or removes it if it has no match.
func (r *Router) SetHeaderRoute(ro *v1alpha1.Rollout, step *v1alpha1.SetHeaderRoute) types.RpcError {
	return r.serve("SetHeaderRoute", ro, func(ctx context.Context, c *call) error {
		return c.setStep(ctx, v1alpha1.CanaryStep{SetHeaderRoute: step})
	})
}

// SetMirrorRoute adds a mirror route, or removes it if it has no match.
func (r *Router) SetMirrorRoute(ro *v1alpha1.Rollout, step *v1alpha1.SetMirrorRoute) types.RpcError {
	return r.serve("SetMirrorRoute", ro, func(ctx context.Context, c *call) error {
		return c.setStep(ctx, v1alpha1.CanaryStep{SetMirrorRoute: step})
	})
}

// RemoveManagedRoutes removes the Rollout's header and mirror rules.
func (r *Router) RemoveManagedRoutes(ro *v1alpha1.Rollout) types.RpcError {
	return r.serve("RemoveManagedRoutes", ro, func(ctx context.Context, c *call) error { return c.removeRules(ctx) })
}

// VerifyWeight reports whether the weights are on the routes and the gateways have taken them up.
func (r *Router) VerifyWeight(ro *v1alpha1.Rollout, weight int32, others []v1alpha1.WeightDestination) (types.RpcVerified, types.RpcError) {
	// This stands if a failed analysis excuses a bad config: NotVerified alone could keep the abort from happening.
	verified := types.NotImplemented
	err := r.serve("VerifyWeight", ro, func(ctx context.Context, c *call) (err error) {
		verified, err = c.verify(ctx, c.split(weight, others))
		return err
	})
	if err.HasError() {
		return types.NotVerified, err
	}
	return verified, err
}

// serve runs one call within the deadline, sends its Events, and keeps a panic from ending the process.
func (r *Router) serve(method string, ro *v1alpha1.Rollout, do func(context.Context, *call) error) types.RpcError {
	ctx, cancel := context.WithTimeout(context.Background(), r.timeout)
	defer cancel()
	err := r.guard(func() error {
		client, err := r.connect()
		if err != nil {
			return err
		}
		c := newCall(r, client, ro)
		defer c.sendEvents(ctx)
		if err := c.start(ctx); err != nil {
			return c.unlessAborting(ctx, err)
		}
		return do(ctx, c)
	})
	if err == nil {
		return types.RpcError{}
	}
	r.log.Error(method+" failed", "rollout", ro.Namespace+"/"+ro.Name, "error", oneLine(err.Error()))
	return types.RpcError{ErrorString: oneLine(err.Error())}
}

func (r *Router) guard(do func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			r.log.Error("panic", "value", oneLine(fmt.Sprint(p)), "stack", oneLine(string(debug.Stack())))
			err = fmt.Errorf("the plugin panicked, which is a bug; its log has the stack: %v", p)
		}
	}()
	return do()
}

// oneLine keeps text on one line and of moderate length: the controller logs anything else at debug level.
func oneLine(text string) string {
	return fmt.Sprintf("%.4000s", strings.ReplaceAll(text, "\n", "; "))
}

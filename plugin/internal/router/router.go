// Package router answers the Rollouts controller's calls. It reads, has package decide plan each route, writes what
// differs, and returns. Between calls, package follow has it look again at the Rollouts that are mid-change.
package router

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/argoproj/argo-rollouts/utils/plugin/types"
	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"
	apitypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/trueweight/trueweight/plugin/internal/decide"
	"github.com/trueweight/trueweight/plugin/internal/kube"
	"github.com/trueweight/trueweight/plugin/internal/metrics"
	"github.com/trueweight/trueweight/plugin/internal/route"
)

const (
	// maxBlocked calls may wait at once, which leaves the controller eight of its ten workers.
	maxBlocked = 2
	// gatewayLifetime is less than any known gateway's wait, so that a step ends on a read from after its change.
	gatewayLifetime = 200 * time.Millisecond
	blockPoll       = 100 * time.Millisecond
)

// Options configure a Router.
type Options struct {
	Log hclog.Logger
	// Config finds the cluster. It is called again until it succeeds.
	Config      func() (*rest.Config, error)
	Limit       kube.Limit
	CallTimeout time.Duration
	// Follow turns on the follower.
	Follow  bool
	Version string
}

// Router implements the traffic router RPC interface. What it remembers only makes things happen sooner: the state
// that it takes to finish or undo a canary is on the routes.
type Router struct {
	Options
	Metrics *metrics.Metrics

	ctx      context.Context
	memories memories
	// blocked holds a token for each call that waits.
	blocked chan struct{}

	mu       sync.Mutex
	client   *kube.Client
	follower *follower

	// warned holds the Events sent lately.
	warned *recent[struct{}]
	// gateways lets the Rollouts of a wave share a read of their Gateway.
	gateways *recent[route.Gateway]
	// forbidden holds the optional reads that were refused lately.
	forbidden *recent[struct{}]
	// unchanged holds each pass of SetWeight that wrote nothing, for the VerifyWeight that follows at once.
	unchanged *recent[*pass]
	// failedChecks holds when each analysis was found to have failed, and reconcileFailed those that the controller knows of.
	failedChecks    *recent[time.Time]
	reconcileFailed *recent[struct{}]
	// turned holds, by UID, the resource version at which the follower saw a Rollout change its course.
	turned *recent[string]
	// loops holds the aborted Rollouts that the controller keeps reconciling.
	loops *recent[loop]
	noise noise
}

// New returns a Router whose background work ends with the context.
func New(ctx context.Context, opts Options) *Router {
	const long = 10 * time.Minute
	r := &Router{
		Options: opts, ctx: ctx, blocked: make(chan struct{}, maxBlocked),
		warned: newRecent[struct{}](long), forbidden: newRecent[struct{}](time.Minute), unchanged: newRecent[*pass](time.Second),
		failedChecks: newRecent[time.Time](long), reconcileFailed: newRecent[struct{}](long),
		gateways: newRecent[route.Gateway](gatewayLifetime), turned: newRecent[string](time.Minute), loops: newRecent[loop](loopLifetime),
	}
	r.memories = memories{all: map[apitypes.NamespacedName]*memory{}, forgotten: r.forget}
	r.Metrics = metrics.New(opts.Version, r.memories.canaries)
	return r
}

func keyOf(ro *v1alpha1.Rollout) apitypes.NamespacedName {
	return apitypes.NamespacedName{Namespace: ro.Namespace, Name: ro.Name}
}

// InitPlugin never fails, since the controller would not call it again. Each call connects if need be.
func (r *Router) InitPlugin() types.RpcError {
	if _, err := r.connect(); err != nil {
		r.Log.Error("cannot connect yet", "error", err)
	}
	return types.RpcError{}
}

func (r *Router) connect() (*kube.Client, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.client != nil {
		return r.client, nil
	}
	cfg, err := r.Config()
	if err == nil && r.Follow {
		r.follower, err = r.startFollower(cfg)
	}
	if err == nil {
		r.client, err = kube.New(cfg, r.Limit)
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
	err := r.change("SetWeight", decide.Request{Method: decide.SetWeight, Rollout: ro, Weight: weight, Experiments: others})
	// The controller uses this one as a format string.
	err.ErrorString = strings.ReplaceAll(err.ErrorString, "%", "%%")
	return err
}

// SetHeaderRoute adds a header route, or removes it if it has no match.
func (r *Router) SetHeaderRoute(ro *v1alpha1.Rollout, step *v1alpha1.SetHeaderRoute) types.RpcError {
	return r.change("SetHeaderRoute", decide.Request{Method: decide.SetStep, Rollout: ro, Step: v1alpha1.CanaryStep{SetHeaderRoute: step}})
}

// SetMirrorRoute adds a mirror route, or removes it if it has no match.
func (r *Router) SetMirrorRoute(ro *v1alpha1.Rollout, step *v1alpha1.SetMirrorRoute) types.RpcError {
	return r.change("SetMirrorRoute", decide.Request{Method: decide.SetStep, Rollout: ro, Step: v1alpha1.CanaryStep{SetMirrorRoute: step}})
}

// RemoveManagedRoutes removes the Rollout's header and mirror rules.
func (r *Router) RemoveManagedRoutes(ro *v1alpha1.Rollout) types.RpcError {
	return r.change("RemoveManagedRoutes", decide.Request{Method: decide.RemoveRules, Rollout: ro})
}

// change writes the routes. Where nothing else would keep the controller from relying on them too soon, it blocks
// for a moment. A call that finds too many others blocked returns an error instead, which the controller retries.
func (r *Router) change(method string, req decide.Request) types.RpcError {
	return r.serve(method, req.Rollout, func(ctx context.Context) error {
		if req.Redundant() {
			return nil
		}
		r.unchanged.take(reconcileOf(req))
		for blocked := false; ; {
			p, err := r.runPass(ctx, req, false)
			if err != nil {
				return err
			}
			wait, until, blocks := p.call.Blocking(p.progress)
			if blocks && !blocked {
				if blocked = r.tryToBlock(); blocked {
					defer func() { <-r.blocked }()
				}
			}
			deadline, _ := ctx.Deadline()
			mayStay := blocked && time.Until(deadline) >= r.CallTimeout/3
			if !blocks || wait.Lingers && !mayStay {
				if req.Method == decide.SetWeight && !p.wrote.Load() && req.Rollout.ResourceVersion != "" {
					r.unchanged.add(reconcileOf(req), p)
				}
				if err := p.answer(ctx); err != nil {
					return err
				}
				return p.calmLoop(ctx)
			}
			if !mayStay {
				return cmp.Or(p.answer(ctx), p.call.UnlessAborting(fmt.Errorf("not yet, try again: %s", wait.Message)))
			}
			sleep(ctx, min(blockPoll, time.Until(until)))
		}
	})
}

func (r *Router) tryToBlock() bool {
	select {
	case r.blocked <- struct{}{}:
		return true
	default:
		return false
	}
}

// VerifyWeight reports whether the weights are on the routes and the gateways have taken them up.
func (r *Router) VerifyWeight(ro *v1alpha1.Rollout, weight int32, others []v1alpha1.WeightDestination) (types.RpcVerified, types.RpcError) {
	verified := types.NotVerified
	rpcErr := r.serve("VerifyWeight", ro, func(ctx context.Context) error {
		req := decide.Request{Method: decide.SetWeight, Rollout: ro, Weight: weight, Experiments: others}
		var err error
		p, fresh := r.unchanged.take(reconcileOf(req))
		if !fresh || r.overtaken(ro) {
			p, err = r.runPass(ctx, req, true)
		}
		switch {
		case errors.Is(err, errOvertaken):
			return nil // An error would let the controller go on.
		case err != nil:
			return err
		case p.invalid != nil:
			if err = p.answer(ctx); err == nil {
				verified = types.NotImplemented // A failed analysis excuses it, and NotVerified alone could prevent the abort.
			}
			return err
		}
		var notes []route.Note
		verified, notes, err = p.call.Verify(p.progress)
		p.sendEvents(ctx, ro, slices.Concat(p.call.Notes, notes)...)
		return err
	})
	return verified, rpcErr
}

// reconcileOf is the same for the calls of one reconcile.
func reconcileOf(req decide.Request) string {
	return fmt.Sprint(keyOf(req.Rollout), req.Rollout.ResourceVersion, req.Weight)
}

// runPass makes one pass for the controller. One that only reads is for VerifyWeight.
func (r *Router) runPass(ctx context.Context, req decide.Request, readOnly bool) (*pass, error) {
	client, err := r.connect()
	if err != nil {
		return nil, err
	}
	m, unlock, err := r.memories.lock(ctx, keyOf(req.Rollout))
	if err != nil {
		return nil, err
	}
	defer unlock()
	if r.overtaken(req.Rollout) {
		return nil, errOvertaken
	}
	p := &pass{Router: r, kube: client, memory: m, readOnly: readOnly}
	p.run(ctx, req)
	m.held = req.Method == decide.SetWeight && p.progress.Holds()
	r.survey(p.call.Config.Namespace, instanceOf(req.Rollout))
	return p, nil
}

// serve runs one call within the deadline, and keeps a panic from ending the process.
func (r *Router) serve(method string, ro *v1alpha1.Rollout, do func(context.Context) error) types.RpcError {
	defer prometheus.NewTimer(r.Metrics.CallSeconds.WithLabelValues(method)).ObserveDuration()
	ctx, cancel := context.WithTimeout(r.ctx, r.CallTimeout)
	defer cancel()
	err := r.guard(func() error { return do(ctx) })
	if err == nil {
		return types.RpcError{}
	}
	if !errors.Is(err, errLoop) {
		r.Log.Error(method+" failed", "rollout", keyOf(ro).String(), "error", oneLine(err.Error()))
	}
	if !errors.As(err, new(explained)) {
		_ = r.guard(func() error {
			r.sendEvents(ctx, ro, route.Note{Reason: decide.ReasonHeld, Message: err.Error()})
			return nil
		})
	}
	return types.RpcError{ErrorString: oneLine(err.Error())}
}

func (r *Router) guard(do func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			r.Log.Error("panic", "value", oneLine(fmt.Sprint(p)), "stack", oneLine(string(debug.Stack())))
			err = fmt.Errorf("the plugin panicked, which is a bug; its log has the stack: %v", p)
		}
	}()
	return do()
}

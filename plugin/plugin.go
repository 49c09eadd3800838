// Package plugin is an Argo Rollouts traffic router for the Kubernetes Gateway API.
package plugin

import (
	"context"
	"io"
	"time"

	"github.com/argoproj/argo-rollouts/rollout/trafficrouting/plugin/rpc"
	"github.com/go-logr/logr/funcr"
	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"k8s.io/klog/v2"

	"github.com/trueweight/trueweight/plugin/internal/kube"
	"github.com/trueweight/trueweight/plugin/internal/route"
	"github.com/trueweight/trueweight/plugin/internal/router"
)

// Annotation is the key under which a route records what the plugin has changed on it.
const Annotation = route.Annotation

// Options are the settings of the process, as opposed to those of a Rollout.
type Options struct {
	// QPS and Burst limit requests to the API server. A negative QPS is no limit, and 0 is client-go's default.
	QPS   float32
	Burst int
	// CallTimeout bounds each call from the controller.
	CallTimeout time.Duration
	// Log must be the real standard error, which Serve replaces with a pipe that the controller discards.
	Log io.Writer
	// JSONLog writes JSON lines in place of text.
	JSONLog bool
	// NoFollower leaves the plugin idle between the controller's calls.
	NoFollower bool
	// MetricsAddress, if set, is the host and port on which to serve Prometheus metrics.
	MetricsAddress string
	// Version is what the log and the metrics call this build.
	Version string
}

// Serve answers the controller that started this process, until it says to quit.
func Serve(opts Options) {
	// The controller keeps a line's level only if it is hclog's JSON, or text that starts with the level.
	log := hclog.New(&hclog.LoggerOptions{Output: opts.Log, Level: hclog.Info, JSONFormat: opts.JSONLog, DisableTime: true})
	klog.SetLogger(funcr.New(func(_, line string) { log.Info("client-go", "detail", line) }, funcr.Options{}))
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	impl := router.New(ctx, router.Options{
		Log: log, Config: kube.DefaultConfig, Limit: kube.Limit{QPS: opts.QPS, Burst: opts.Burst}, CallTimeout: opts.CallTimeout,
		Follow: !opts.NoFollower, Version: opts.Version,
	})
	log.Info("starting", "version", opts.Version)
	if opts.MetricsAddress != "" {
		// A port that is taken must not stop every Rollout.
		if address, err := impl.Metrics.Serve(opts.MetricsAddress); err != nil {
			log.Error("going on without metrics: choose a free port for metricsAddress", "error", err)
		} else {
			log.Info("serving metrics", "address", address.String())
		}
	}
	goplugin.Serve(&goplugin.ServeConfig{
		HandshakeConfig: goplugin.HandshakeConfig{ProtocolVersion: 1, MagicCookieKey: "ARGO_ROLLOUTS_RPC_PLUGIN", MagicCookieValue: "trafficrouter"},
		Plugins:         goplugin.PluginSet{"RpcTrafficRouterPlugin": &rpc.RpcTrafficRouterPlugin{Impl: impl}},
		Logger:          log,
	})
}

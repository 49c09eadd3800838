package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/trueweight/trueweight/internal/binfmt"
	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/cluster/embedded"
	"github.com/trueweight/trueweight/internal/cluster/existing"
	"github.com/trueweight/trueweight/internal/cluster/kind"
	"github.com/trueweight/trueweight/internal/kube"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/process"
	"github.com/trueweight/trueweight/plugin/profile"
	"github.com/trueweight/trueweight/suites"
	"github.com/trueweight/trueweight/suites/framework/feature"
	"github.com/trueweight/trueweight/suites/framework/target"
)

// prepare returns the cluster of the plan, with all that it needs at hand.
func (r *Run) prepare(ctx context.Context, selected matrix.Suite) (cluster.Cluster, error) {
	if r.Kept != nil {
		return r.Kept, nil
	}
	if r.Cluster == cluster.Existing {
		c := existing.New(r.Existing, r.log)
		if err := c.Prepare(ctx); err != nil {
			return nil, err
		}
		r.Result.Cell = c.Cell()
		r.Result.Cell.KnownIssues = matrix.IssuesOf(r.Issues, r.Result.Cell)
		return c, nil
	}
	options, err := r.options(selected)
	if err != nil {
		return nil, err
	}
	if r.Result.ChangedSettings = options.ChangedSettings(r.Cluster); r.Cluster == cluster.Embedded {
		c := &embedded.Cluster{Options: options}
		if err := c.Prepare(ctx); err != nil {
			return nil, err
		}
		if c.Plugin, err = r.plugin(ctx); err != nil {
			return nil, err
		}
		// Here a dynamic binary would work, but the controller's image could not run it.
		if err := binfmt.Check(c.Plugin, runtime.GOARCH); err != nil {
			return nil, fmt.Errorf("%w: build the plugin with `make plugin` or `CGO_ENABLED=0 go install ./cmd/...`", err)
		}
		err = recordPlugin(&r.Result, c.Plugin)
		c.PluginSHA256 = r.Result.PluginSHA256
		return c, err
	}
	c := &kind.Cluster{Options: options, Sources: r.Kind, Harness: r.Self}
	for _, v := range r.Result.Values {
		r.log.Printf("laying %s over the values of the chart %s", v.File, v.Chart)
		c.Values = append(c.Values, v.Values)
	}
	if c.Plugin, err = r.plugin(ctx); err == nil && r.FromSource {
		c.Harness, err = r.build(ctx, "trueweight")
	}
	if err == nil {
		err = c.Prepare(ctx)
	}
	if err != nil {
		return nil, err
	}
	return c, recordPlugin(&r.Result, c.Plugin)
}

func (r *Run) options(selected matrix.Suite) (o cluster.Options, err error) {
	o.Settings = cluster.Settings{Cell: r.Result.Cell, AddOns: selected.AddOns(), PluginArgs: r.PluginArgs, PluginRBAC: r.Grants}
	added := r.additions.Provider
	if r.Source.ProviderFolder != "" {
		if added, _, err = matrix.ReadProvider(r.Source.ProviderFolder); err != nil {
			return o, err
		}
	}
	if o.Provider, err = matrix.Named(o.Cell.Provider, added); err != nil {
		return o, err
	}
	// A plugin that is not there is found before the downloads.
	if _, err := findPlugin(r.Plugin, r.Self); err != nil && (r.Plugin != "" || !r.FromSource) {
		return o, err
	}
	if o.Store, err = cluster.UserStore(r.log); err == nil {
		o.Store.Local, o.Store.Mirror, o.Log = r.Programs, r.Mirror, r.log
	}
	return o, err
}

func (r *Run) plugin(ctx context.Context) (string, error) {
	if r.Plugin == "" && r.FromSource {
		return r.build(ctx, "gatewayapi-plugin")
	}
	return findPlugin(r.Plugin, r.Self)
}

// build makes a static Linux build of one of our commands, with the flags of `make plugin`.
func (r *Run) build(ctx context.Context, command string) (path string, err error) {
	if r.buildDir == "" {
		if r.buildDir, err = os.MkdirTemp("", "trueweight-build-"); err != nil {
			return "", err
		}
	}
	path = filepath.Join(r.buildDir, command)
	const module = "github.com/trueweight/trueweight"
	version, err := process.Output(process.Command(ctx, "sh", "-ec", `dir=$(go list -m -f '{{.Dir}}' "$0"); sh "$dir/hack/plugin-version"`, module))
	if err != nil {
		return "", fmt.Errorf("find the plugin's version: %w", err)
	}
	flags := "-ldflags=-s -w -X main.version=" + strings.TrimSpace(string(version))
	cmd := process.Command(ctx, "go", "build", "-trimpath", "-buildvcs=false", flags, "-o", path, module+"/cmd/"+command)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux")
	return path, r.log.During("building "+command+" from source", func() error { return process.Run(cmd) })
}

// controlOf returns nil for a cluster that the harness did not make, or that has not come to exist.
func controlOf(running cluster.Running) cluster.Control {
	switch {
	case running.Sandbox != "":
		return &embedded.Control{Sandbox: running.Sandbox}
	case running.Node != "":
		return kind.Node{Running: running}
	}
	return nil
}

// observedFeatures adds what only the running gateway can say, if a spec asks for it.
func observedFeatures(ctx context.Context, t target.Target, suite matrix.Suite) (feature.Set, error) {
	needed := slices.ContainsFunc(suite, func(spec suites.Spec) bool { return slices.Contains(spec.Needs, feature.MirrorListed) })
	if !needed || !t.Features[feature.Mirror] || t.Features[feature.Mesh] {
		return t.Features, nil
	}
	c, err := t.Connect()
	if err != nil {
		return nil, err
	}
	var gateway gatewayv1.Gateway
	if err := c.Get(ctx, client.ObjectKey{Namespace: t.GatewayNamespace, Name: t.GatewayName}, &gateway); err != nil {
		return nil, fmt.Errorf("read the Gateway: %w", err)
	}
	var class gatewayv1.GatewayClass
	if err := c.Get(ctx, client.ObjectKey{Name: string(gateway.Spec.GatewayClassName)}, &class); err != nil {
		return nil, fmt.Errorf("read the GatewayClass: %w", err)
	}
	features := maps.Clone(t.Features)
	features[feature.MirrorListed] = profile.For(string(class.Spec.ControllerName)).Mirror ||
		slices.Contains(class.Status.SupportedFeatures, gatewayv1.SupportedFeature{Name: gatewayv1.FeatureName(feature.Mirror)})
	return features, nil
}

// upgrade is called in Ginkgo's first process, which has the cluster and runs the specs that run alone.
func (r *Run) upgrade(ctx context.Context) error {
	upgradable, ok := r.clusters[0].(cluster.Upgradable)
	if !ok {
		return errors.New("only a new kind or embedded cluster can be upgraded")
	}
	now, err := upgradable.Upgrade(kube.WithProgress(ctx, r.log.Printf))
	if err == nil {
		r.Result.RecordUpgrade(now)
	}
	return err
}

package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/files"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/process"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/framework/feature"
	"github.com/trueweight/trueweight/suites/framework/target"
)

// keptFile lies beside the cluster's kubeconfig, and goes with it.
const keptFile = "cluster.json"

// kept is a cluster that an earlier run kept. It implements cluster.Cluster, and outlives the run.
type kept struct {
	// Run is the result of the run that made it, without the specs.
	Run result.Result
	cluster.Running
}

func (*kept) Prepare(context.Context) error { return nil }
func (*kept) Stop(context.Context) error    { return nil }

func (k *kept) Start(context.Context) (cluster.Running, error) {
	running := k.Running
	running.Observed = append(running.Observed, result.Component{Name: "cluster", Version: k.Type, Caveat: "kept from an earlier run, and perhaps changed by hand since"})
	return running, nil
}

// attach takes the cell and the plugin of the cluster that --attach names, and refuses flags that ask for another.
func (p *Plan) attach(ctx context.Context) error {
	const maxMiB, remedy = 1, "keep a new one with KEEP=1 (--keep)"
	data, err := files.Read(p.Attach, maxMiB)
	if err != nil {
		return fmt.Errorf("--attach: %w: the file goes with its cluster, so %s", err, remedy)
	}
	if json.Unmarshal(data, &p.Kept) != nil || p.Kept == nil || p.Kept.Target.Kubeconfig == "" {
		return fmt.Errorf("--attach: %s does not describe a kept cluster: name the %s that a run with KEEP=1 (--keep) printed", p.Attach, keptFile)
	}
	client, err := p.Kept.Target.Connect()
	if err == nil {
		_, err = client.ServerVersion(ctx)
	}
	made, r := p.Kept.Run, &p.Result
	switch {
	case err != nil:
		return fmt.Errorf("--attach: the kept cluster does not respond, so %s: %w", remedy, err)
	case !p.Query.Fits(made.Cell) || p.Cluster != cluster.Auto && p.Cluster != made.Cluster:
		return fmt.Errorf("the kept cluster is %s (%s): leave out the flags that choose another", made.Cell, made.Cluster)
	case p.Plugin != "" || p.checkFlags("") != nil:
		return errors.New("--attach uses the cluster as it was kept: leave out --plugin, --program and the flags for a type of cluster")
	}
	p.Cluster, r.Cell, r.Values, r.ChangedSettings, r.PluginSource = made.Cluster, made.Cell, made.Values, made.ChangedSettings, made.PluginSource
	r.Plugin, r.PluginSHA256, r.PluginArgs, r.PluginRBAC = made.Plugin, made.PluginSHA256, made.PluginArgs, made.PluginRBAC
	r.Cell.KnownIssues = matrix.IssuesOf(p.Issues, r.Cell)
	// The cluster serves the suite and rehearsals alike, whichever it was made for.
	if (r.Cell.Rehearsal == nil) != (p.Rehearsal == nil) {
		r.Cell.Required, r.Cell.Focus, r.Cell.Rehearsal = false, "", nil
	}
	return nil
}

// keep prints how to use the cluster by hand, and reports whether that stays. An embedded one cannot outlive an interrupt.
func (r *Run) keep() bool {
	made := r.Kept == nil && r.Cluster != cluster.Existing
	if r.held = made && r.Cluster == cluster.Embedded; r.held && r.Result.Interrupted {
		r.held = false
		return false
	}
	guide, err := howToUse(r.running[0], r.folder.Dir)
	if made {
		record, path := kept{r.Result, r.running[0]}, filepath.Join(filepath.Dir(r.running[0].Target.Kubeconfig), keptFile)
		record.Run.Specs = nil
		data, _ := json.Marshal(record) // The result has just been encoded.
		err = errors.Join(err, files.Write(path, data))
		guide += "\nRun specs on it again, with make e2e, make debug, ginkgo or go test, by setting:\n  ATTACH=" + shellescape.Quote(path)
	}
	if r.log.Printf("the cluster is kept\n%s", guide); err != nil {
		r.log.Printf("some of those files could not be written: %v", err)
	}
	return true
}

// hold waits with a kept cluster that ends with this process.
func (r *Run) hold(ctx context.Context) {
	if r.held {
		ctx, stop := process.Interruptible(ctx)
		defer stop()
		r.log.Printf("the cluster lives until you press Ctrl-C here")
		<-ctx.Done()
		r.cleanUp(ctx, "removing the cluster", r.clusters[0].Stop)
	}
}

// howToUse writes a sample app into dir, and returns instructions that use it.
func howToUse(running cluster.Running, dir string) (string, error) {
	t := running.Target
	var text strings.Builder
	fmt.Fprintf(&text, "Enter it with:\n  %s\n", running.Enter)
	if t.Features[feature.Mesh] {
		fmt.Fprintf(&text, "A client's sidecar listens at %s.", t.Listeners[target.HTTP].Address)
	} else {
		fmt.Fprintf(&text, "Its Gateway is %s/%s, with these listeners:", t.GatewayNamespace, t.GatewayName)
		for _, protocol := range slices.Sorted(maps.Keys(t.Listeners)) {
			fmt.Fprintf(&text, "\n  %-5s at %s (sectionName: %s)", protocol, t.Listeners[protocol].Address, t.Listeners[protocol].Name)
		}
	}
	manifest, hostname, err := framework.SampleApp(t)
	if err != nil {
		return text.String(), err
	}
	path := filepath.Join(dir, "sample-app.yaml")
	if err := files.Write(path, manifest); err != nil {
		return text.String(), err
	}
	kubectl := "kubectl"
	if t.Context != "" {
		kubectl = shellescape.QuoteCommand([]string{kubectl, "--kubeconfig", t.Kubeconfig, "--context", t.Context})
	}
	fmt.Fprintf(&text, "\nFrom there, start a sample app and call it. To begin a canary, set its --revision to v2 and apply it again.\n"+
		"  %s apply -f %s\n  curl -H 'Host: %s' http://%s/", kubectl, shellescape.Quote(path), hostname, t.Listeners[target.HTTP].Address)
	return text.String(), nil
}

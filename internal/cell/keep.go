package cell

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/cluster/kept"
	"github.com/trueweight/trueweight/internal/cluster/remote"
	"github.com/trueweight/trueweight/internal/files"
	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/framework/feature"
	"github.com/trueweight/trueweight/suites/framework/target"
)

// WaitingNotice is the last thing that a run prints before it waits with a cluster that cannot outlive it.
const WaitingNotice = "the cluster lives until you press Ctrl-C here"

// keep prints how to use the cluster by hand. It reports whether the cluster stays after the run; one that cannot is
// kept until the context ends.
func (r *Run) keep(ctx context.Context, c cluster.Cluster, t target.Target, dir string) (stays bool) {
	sandboxed, isSandboxed := c.(cluster.Sandboxed)
	if isSandboxed && ctx.Err() != nil {
		return false
	}
	guide, err := howToUse(c, t, dir)
	if err != nil {
		r.Log.Printf("writing the sample app: %v", err)
	}
	if _, attached := c.(*kept.Cluster); !attached && !t.Shared {
		// The kubeconfig's folder is the cluster's own, and goes with it.
		beside := func(t target.Target, name string) string { return filepath.Join(filepath.Dir(t.Kubeconfig), name) }
		record := kept.Record{Run: r.Result, Target: t, Enter: c.HowToEnter()}
		if isSandboxed {
			record.Target, record.LogDir = sandboxed.FromHost(t), sandboxed.LogDirFromHost()
			if stop, err := remote.ServeFaults(ctx, beside(t, "faults"), c); err == nil {
				defer stop()
				record.FaultsSocket = beside(record.Target, "faults")
			}
		}
		if err := record.Write(beside(t, kept.FileName)); err != nil {
			r.Log.Printf("recording the cluster for later runs: %v", err)
		} else {
			guide += fmt.Sprintf("\nRun specs on it again, with make e2e, make debug, ginkgo or go test, by setting:\n  ATTACH=%s",
				shellescape.Quote(beside(record.Target, kept.FileName)))
		}
	}
	r.Log.Printf("the cluster is kept\n%s", guide)
	if isSandboxed {
		r.Log.Printf(WaitingNotice)
		<-ctx.Done()
	}
	return !isSandboxed
}

// howToUse writes a sample app into dir, and returns instructions that use it.
func howToUse(c cluster.Cluster, t target.Target, dir string) (string, error) {
	var text strings.Builder
	fmt.Fprintf(&text, "Enter it with:\n  %s\n", c.HowToEnter())
	if t.Features[feature.Mesh] {
		fmt.Fprintf(&text, "A client's sidecar listens at %s.", t.Listeners[target.HTTP].Address)
	} else {
		fmt.Fprintf(&text, "Its Gateway is %s/%s, with these listeners:", t.GatewayNamespace, t.GatewayName)
		for _, protocol := range slices.Sorted(maps.Keys(t.Listeners)) {
			fmt.Fprintf(&text, "\n  %-4s at %s (sectionName: %s)", protocol, t.Listeners[protocol].Address, t.Listeners[protocol].Name)
		}
	}
	manifest, hostname, err := framework.SampleApp(t)
	if err != nil {
		return text.String(), err
	}
	path, err := filepath.Abs(filepath.Join(dir, "sample-app.yaml"))
	if err == nil {
		err = files.Write(path, manifest)
	}
	if err != nil {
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

// Package kept runs the specs on a kind or embedded cluster that an earlier run kept.
package kept

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/cluster/kube"
	"github.com/trueweight/trueweight/internal/cluster/remote"
	"github.com/trueweight/trueweight/internal/files"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites/framework/target"
)

// FileName is the name of a Record's file, which lies beside the cluster's kubeconfig and goes with it.
const FileName = "cluster.json"

// Record is what a later run must know about a kept cluster.
type Record struct {
	// Run is the result of the run that made the cluster, without its specs.
	Run    result.Result
	Target target.Target
	// Enter is the command that lets a user work with the cluster.
	Enter string
	// FaultsSocket and LogDir are set if the process that made the cluster is still there.
	FaultsSocket, LogDir string
}

// Write saves the record.
func (r Record) Write(path string) error {
	r.Run.Specs = nil
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return files.Write(path, data)
}

// Cluster is a kept cluster. It outlives the run.
type Cluster struct {
	Record
	remote.Faults
}

var _ cluster.Cluster = (*Cluster)(nil)

// Open reads a record, and checks that its cluster still answers.
func Open(ctx context.Context, path string) (*Cluster, error) {
	const maxMiB = 1
	var c Cluster
	data, err := files.Read(path, maxMiB)
	if err != nil {
		return nil, fmt.Errorf("%w: the file goes with its cluster, so keep a new one with KEEP=1 (--keep)", err)
	}
	if json.Unmarshal(data, &c.Record) != nil || c.Target.Kubeconfig == "" {
		return nil, fmt.Errorf("%s does not describe a kept cluster: name the %s that a run with KEEP=1 (--keep) printed", path, FileName)
	}
	client, err := kube.ConnectThrough(c.Target.Dialer(), c.Target.Kubeconfig, c.Target.Context)
	if err == nil {
		_, err = client.ServerVersion(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("the kept cluster does not answer, so keep a new one with KEEP=1 (--keep): %w", err)
	}
	return &c, nil
}

// Start implements cluster.Cluster.
func (c *Cluster) Start(ctx context.Context) (_ target.Target, err error) {
	if c.CanDisturb() {
		c.Client, err = remote.Dial(ctx, c.FaultsSocket)
	}
	return c.Target, err
}

// CanDisturb reports whether the methods of target.Faults may be called.
func (c *Cluster) CanDisturb() bool { return c.FaultsSocket != "" }

// Components implements cluster.Cluster.
func (c *Cluster) Components() []result.Component {
	return append(slices.Clone(c.Run.Components), result.Component{
		Name: "cluster", Version: c.Run.Cluster, Caveat: "kept from an earlier run, and perhaps changed by hand since",
	})
}

// CollectLogs implements cluster.Cluster.
func (c *Cluster) CollectLogs(_ context.Context, dir string) error {
	if c.LogDir == "" {
		return errors.New("they stay in the kept cluster")
	}
	return os.CopyFS(dir, os.DirFS(c.LogDir))
}

// HowToEnter implements cluster.Cluster.
func (c *Cluster) HowToEnter() string { return c.Enter }

// Stop implements cluster.Cluster. It leaves the cluster running.
func (c *Cluster) Stop(context.Context) error {
	if c.Client != nil {
		c.Close()
	}
	return nil
}

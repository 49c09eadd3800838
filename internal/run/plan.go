package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/cluster/kind"
	"github.com/trueweight/trueweight/internal/files"
	"github.com/trueweight/trueweight/internal/manifest"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/progress"
	"github.com/trueweight/trueweight/internal/rehearse"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites"
	"github.com/trueweight/trueweight/suites/outcome"
)

// Additions are what another module links into the harness. The zero value adds nothing.
type Additions struct {
	Specs []suites.Spec
	// Provider becomes the default one. Releases and KnownIssues are added to the matrix under its name.
	Provider    providers.Provider
	Releases    []providers.GatewayRelease
	KnownIssues []outcome.Issue
}

// Plan is a Config that has been checked, with all that its files held. It reaches Ginkgo's processes as it is.
type Plan struct {
	Config
	// Result holds what is known beforehand.
	Result result.Result
	// Dir is where relative paths start, and Self is this program.
	Dir, Self string
	// FromSource has the plugin and the harness built, since a test binary has none beside it and cannot run in a container.
	FromSource bool
	// Apart gives each of Ginkgo's processes a cluster of its own.
	Apart bool
	// Issues are all that the matrix knows, for an existing cluster, whose cell is yet to be seen.
	Issues    []outcome.Issue
	Manifests []byte
	Grants    string
	Kept      *kept

	additions Additions
	suite     matrix.Suite
	rehearsed manifest.Objects
}

// Rehearsed returns a rehearsal's manifests, without what --leave-out and --focus leave out.
func (p *Plan) Rehearsed() manifest.Objects { return p.rehearsed }

const (
	// Specs mostly wait, so several share a core. With more, their background traffic would crowd out their samples.
	specsPerCore = 3
	mostParallel = 16
)

// Plan checks the input before any long work. Only a rehearsal reads stdin.
func (c *Config) Plan(ctx context.Context, added Additions, stdin io.Reader, notes io.Writer) (p *Plan, err error) {
	p = &Plan{Config: *c, additions: added, Result: result.Result{Started: time.Now().UTC(), Commit: Commit()}}
	if p.Cluster = strings.ToLower(p.Cluster); !slices.Contains(ClusterTypes, p.Cluster) {
		return nil, fmt.Errorf("unknown cluster type %q: use one of %s", c.Cluster, strings.Join(ClusterTypes, ", "))
	}
	if p.Parallel < 0 {
		return nil, fmt.Errorf("--parallel is %d: use 1 or more", p.Parallel)
	}
	if p.Dir, err = os.Getwd(); err != nil {
		return nil, err
	}
	if p.Self, err = os.Executable(); err != nil {
		return nil, err
	}
	if err := p.selectCell(ctx); err != nil {
		return nil, err
	}
	p.Result.Focus = cmp.Or(strings.TrimSpace(p.Focus), p.Result.Cell.Focus)
	if cell := p.Result.Cell; cell.Upgrades() && (p.Result.Focus != cell.Focus || p.Kept != nil) {
		return nil, errors.New("an upgrade runs its own spec, on a new cluster: leave out --focus and --attach")
	}
	if p.Rehearsal != nil {
		if err := p.readManifests(stdin); err != nil {
			return nil, err
		}
	}
	if _, err := p.loadSuite(); err != nil {
		return nil, err
	}
	if err := p.chooseCluster(ctx, progress.New(notes, p.Result.Started)); err != nil {
		return nil, err
	}
	p.Result.Command = p.command(&p.Result)
	return p, nil
}

func (p *Plan) selectCell(ctx context.Context) error {
	m, err := p.Source.Open()
	if added := p.additions; err == nil && added.Provider != nil {
		err = m.Add(added.Provider, added.Releases)
		for _, issue := range added.KnownIssues {
			issue.Provider = added.Provider.Name()
			m.KnownIssues = append(m.KnownIssues, issue)
		}
	}
	if err != nil {
		return err
	}
	if err := m.CheckNames(p.additions.Specs); err != nil {
		return err
	}
	query := p.Query
	if p.Issues = m.KnownIssues; m.Added != nil {
		query.Provider = cmp.Or(query.Provider, m.Added.Name())
	}
	switch {
	case p.Attach != "":
		return p.attach(ctx)
	case p.Cluster == cluster.Existing:
		// The cell is what the cluster turns out to run, which the matrix need not list.
		if p.Plugin != "" || p.Query != (matrix.Query{Rollouts: query.Rollouts, GatewayAPI: query.GatewayAPI}) {
			return errors.New("--cluster existing tests what the cluster already runs: leave out --plugin, --provider, --provider-version, --channel, --kubernetes and --upgrade-from")
		}
		p.Existing.Rollouts, p.Existing.GatewayAPI = query.Rollouts, query.GatewayAPI
		return nil
	case p.Rehearsal != nil:
		p.Result.Cell, err = m.SelectRehearsal(query)
	default:
		p.Result.Cell, err = m.Select(query)
	}
	if err == nil {
		_, err = matrix.Named(p.Result.Cell.Provider, m.Added)
	}
	return err
}

// readManifests lets flags come before what the matrix says of the cell.
func (p *Plan) readManifests(stdin io.Reader) (err error) {
	options, listed := *p.Rehearsal, cmp.Or(p.Result.Cell.Rehearsal, &matrix.Rehearsal{})
	if len(options.Files) == 0 {
		options = matrix.Rehearsal{
			Files: listed.Files, Namespace: cmp.Or(options.Namespace, listed.Namespace),
			MaxReplicas: cmp.Or(options.MaxReplicas, listed.MaxReplicas), LeaveOut: append(options.LeaveOut, listed.LeaveOut...),
		}
	}
	if len(options.Files) == 0 {
		return errors.New("name your manifests with -f PATH, which takes a file, a folder, or - for standard input")
	}
	p.Result.Cell.Rehearsal = &options
	p.Manifests, err = rehearse.Read(options, stdin)
	return err
}

// loadSuite makes the specs, which only a process itself can do. It returns those of the focus, and refuses any that cannot run.
func (p *Plan) loadSuite() (selected matrix.Suite, err error) {
	if p.Manifests == nil {
		p.suite = slices.Concat(suites.All(), p.additions.Specs)
		if err := p.suite.Check(); err != nil {
			return nil, err
		}
		return p.suite.Select(p.Result.Focus)
	}
	rehearsal, err := rehearse.Open(p.Manifests)
	if err != nil {
		return nil, err
	}
	p.suite, p.Result.ManifestsSHA256, p.Result.LeftOut = rehearsal.Specs, rehearsal.SHA256, rehearsal.LeftOut
	if selected, err = p.suite.Select(p.Result.Focus); err != nil {
		return nil, err
	}
	p.rehearsed = rehearsal.Objects(selected)
	return selected, rehearsal.Check(selected)
}

// chooseCluster prefers kind, which runs the gateways as upstream ships them. It also decides how many specs run at once.
func (p *Plan) chooseCluster(ctx context.Context, log *progress.Log) (err error) {
	cell, most := p.Result.Cell, min(specsPerCore*runtime.NumCPU(), mostParallel)
	if p.Kept == nil {
		if err := p.checkFlags(strings.Replace(p.Cluster, cluster.Auto, cluster.Kind, 1)); err != nil {
			return err
		}
	}
	var noEngine error
	if p.Cluster == cluster.Kind || p.Cluster == cluster.Auto && len(cell.Release.Charts) > 0 {
		var engine kind.Engine
		if engine, noEngine = kind.FindEngine(ctx); noEngine == nil {
			most = max(1, min(most, engine.Capacity()))
		}
	}
	if p.Cluster == cluster.Auto {
		var why string
		switch {
		case p.Kind != kind.Sources{} || len(p.Values)+len(cell.Values) > 0:
			p.Cluster, why = cluster.Kind, "there are flags or Helm values for it"
		case len(cell.Release.Charts) == 0:
			p.Cluster, why = cluster.Embedded, fmt.Sprintf("%s %s has no charts", cell.Provider, cell.Release.Version)
		case noEngine != nil:
			p.Cluster, why = cluster.Embedded, noEngine.Error()
		default:
			p.Cluster, why = cluster.Kind, "a container engine answers"
		}
		log.Printf("using the %s cluster, since %s", p.Cluster, why)
	}
	if p.Apart = p.canRunApart(); p.Apart {
		most = min(most, mostClusters())
	}
	p.Result.Cluster, p.Parallel = p.Cluster, cmp.Or(p.Parallel, most)
	if p.Kept != nil {
		return nil
	}
	p.Result.PluginArgs, p.Result.PluginRBAC = p.PluginArgs, p.PluginRBAC
	return errors.Join(p.readValues(), p.readGrants())
}

func (p *Plan) readValues() error {
	values := slices.Clone(p.Result.Cell.Values)
	for _, typed := range p.Values {
		read, err := p.Result.Cell.ReadValues(typed, "")
		if err != nil {
			return fmt.Errorf("--values %s: %w", typed, err)
		}
		values = append(values, read)
	}
	for _, v := range values {
		p.Result.Values = append(p.Result.Values, result.Values{Values: v, Content: v.Text})
	}
	return nil
}

func (p *Plan) readGrants() error {
	const maxMiB = 1
	if p.PluginRBAC == "" {
		return nil
	}
	grants, err := files.Read(p.PluginRBAC, maxMiB)
	if err != nil {
		return fmt.Errorf("--plugin-rbac: %w", err)
	}
	if p.Grants = string(grants); p.Grants == "" {
		return fmt.Errorf("--plugin-rbac: %s is empty: start from deploy/rbac-minimal.yaml", p.PluginRBAC)
	}
	return nil
}

// Package systems describes the other programs of a platform, such as Argo CD, for the specs that need them.
// One description serves both cluster types: its servers run as processes, or as the containers of one pod.
// Either way they reach each other over loopback.
package systems

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/trueweight/trueweight/internal/cluster/embedded/programs"
	"github.com/trueweight/trueweight/internal/cluster/install"
	"github.com/trueweight/trueweight/internal/cluster/kube"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/framework/target"
)

// ReadyPath answers 200 on the Port of every system that is ready.
const ReadyPath = "/-/ready"

// System is one of those programs, at the versions that matrix.yaml pins.
type System struct {
	Name      target.System
	Namespace string
	Programs  []Program
	// CRDs are folders of the makers' manifests, and Settings is YAML that is applied after them.
	CRDs     []providers.Program
	Settings string
	// Port is where specs and other programs reach it. Ports are 17000 and up, which nothing else in a cluster uses.
	Port int
	// GitImage, if set, has a Git server listen on Port. It is an image that has the git command.
	GitImage string
	// Plan says what to run, once the gateway is ready.
	Plan func(Site) (Plan, error)
}

// Program is a binary for the embedded cluster, and for kind the makers' image that has it on its PATH.
type Program struct {
	providers.Program
	PodImage string
}

// Site is where a system runs.
type Site struct {
	// Kubeconfig is empty in a pod, which has an account of its own.
	Kubeconfig string
	// Dir may be written to. ConfigFile holds the Plan's Config.
	Dir, ConfigFile string
	Gateway         providers.Provider
}

func (s Site) inPod() bool { return s.Kubeconfig == "" }

// Listen returns the address for a port that the kubelet or another pod must reach too.
func (s Site) Listen(port int) string {
	if s.inPod() {
		return fmt.Sprint(":", port)
	}
	return Loopback(port)
}

// Loopback returns the address at which a system's servers reach one of their ports.
func Loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }

// Plan is a system at one site.
type Plan struct {
	Servers []Server
	Config  string
	// AnalysisTemplate is the one that suits what Prometheus scrapes.
	AnalysisTemplate string
}

// Server is one process or container.
type Server struct {
	Name      string
	Program   Program
	Env, Args []string
	// ReadyPath, if set, answers 200 on ReadyPort once the server is ready.
	ReadyPort int
	ReadyPath string
}

// pins are versions by the name of a program.
type pins map[string]string

var known = map[target.System]func(pins) System{target.ArgoCD: argoCD, target.Flux: flux, target.Prometheus: prometheus}

// Select returns the named systems.
func Select(pinned []matrix.System, names []target.System) ([]System, error) {
	var selected []System
	for _, name := range names {
		describe, ok := known[name]
		if !ok {
			return nil, fmt.Errorf("a spec needs the system %q, which this build cannot start: use one of %v", name, slices.Sorted(maps.Keys(known)))
		}
		var versions pins
		if i := slices.IndexFunc(pinned, func(s matrix.System) bool { return s.Name == string(name) }); i >= 0 {
			versions = pinned[i].Programs
		}
		system := describe(versions)
		system.Name = name
		for _, program := range system.Programs {
			if program.Version == "" {
				return nil, fmt.Errorf("the selected specs need %s, and the matrix pins no version of %s: copy `systems` from `trueweight matrix show`", name, program.Name)
			}
		}
		selected = append(selected, system)
	}
	return selected, nil
}

// Prepare applies all that the system's servers need in the cluster. The set must have its CRDs.
func (s System) Prepare(ctx context.Context, c *kube.Client, obtained programs.Set) error {
	for _, folder := range s.CRDs {
		if err := install.CRDs(ctx, c, obtained[folder.Name], "*.yaml"); err != nil {
			return err
		}
	}
	if err := c.ApplyAll(ctx, install.Namespace(s.Namespace)); err != nil {
		return err
	}
	return c.ApplyYAML(ctx, s.Settings)
}

func crdsOf(program, module, version, folder string) providers.Program {
	return providers.Program{Name: program + "-crds", Version: version, Sources: []providers.Source{
		providers.ModuleFolder{Module: module, Version: version, Folder: folder},
	}}
}

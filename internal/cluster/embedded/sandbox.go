package embedded

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/files"
	"github.com/trueweight/trueweight/internal/kube"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/process"
	"github.com/trueweight/trueweight/internal/progress"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/framework/target"
)

const (
	tempDir = root + "/tmp"
	// imagesDir holds the roots of programs that run from an image's file tree. Each shows root, so it cannot lie below that.
	imagesDir = "/.trueweight-images"
	// self stays our own program even if a build replaces its file during the run.
	self = "/proc/self/exe"
)

// sandbox is the cluster as its own process sees it.
type sandbox struct {
	cluster.Options
	programs  map[string]providers.Installed
	processes *process.Group
}

// Serve is the work of the process that Cluster starts. The added provider may be nil.
func Serve(ctx context.Context, added providers.Provider) error {
	if err := process.EnterSandbox(PodRange, ServiceRange); err != nil {
		return err
	}
	var wanted request
	if err := gob.NewDecoder(os.Stdin).Decode(&wanted); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	provider, err := matrix.Named(wanted.Cell.Provider, added)
	if err != nil {
		return err
	}
	s := &sandbox{Options: cluster.Options{Settings: wanted.Settings, Provider: provider, Log: progress.New(os.Stderr, wanted.Started)}, processes: process.NewGroup(logDir)}
	alive, stop := s.processes.Watch(ctx)
	defer stop()
	var started response
	if err = s.mount(wanted.Programs); err == nil {
		started.Target, err = s.start(alive, wanted.Programs)
	}
	if err != nil {
		started.Error = err.Error()
	}
	if err := gob.NewEncoder(os.Stdout).Encode(started); err != nil {
		return err
	}
	<-alive.Done()
	if crash, ok := errors.AsType[*process.CrashError](context.Cause(alive)); ok && started.Error == "" {
		s.Log.Printf("%v", crash)
		_ = files.Write(deathFile, []byte(crash.Summary)) // It is in memory.
	}
	<-ctx.Done() // The logs are still to be collected.
	return nil
}

// mount makes the cluster's folders and sockets, and a root for each program that runs from an image's file tree.
func (s *sandbox) mount(programs cluster.Programs) error {
	if err := errors.Join(process.PrivateDir(root), os.Mkdir(logDir, 0o755), os.Mkdir(tempDir, 0o755)); err != nil {
		return err
	}
	s.programs = map[string]providers.Installed{cluster.Harness: {Path: self}}
	for name, program := range programs {
		installed := providers.Installed{Path: program.Path}
		if program.Root != "" {
			installed.Root = filepath.Join(imagesDir, name)
			if err := process.ImageRoot(installed.Root, program.Root, root); err != nil {
				return fmt.Errorf("prepare the image of %s: %w", name, err)
			}
		}
		s.programs[name] = installed
	}
	_, err := process.LendSockets(networkSocket)
	// Temporary files then go with the sandbox too, even after a kill.
	return errors.Join(err, serveFaults(s.processes), os.Setenv("TMPDIR", tempDir))
}

func (s *sandbox) start(ctx context.Context, programs cluster.Programs) (target.Target, error) {
	components, err := s.Components(site)
	if err != nil {
		return target.Target{}, err
	}
	plane, err := StartControlPlane(ctx, s.processes, programs, root)
	if err != nil {
		return target.Target{}, err
	}
	s.Log.Printf("API server ready")
	if err := s.startWorkloads(ctx, plane); err != nil {
		return target.Target{}, err
	}
	installer := cluster.Installer{Client: plane.Client, Target: cluster.Describe(components, plane.Kubeconfig, cluster.Loopback), Programs: programs, Log: s.Log}
	installer.Start = func(ctx context.Context, component cluster.Component) error {
		host := &providers.Host{
			Cell: s.Cell.Cell, Features: installer.Target.Features, Client: plane.Client, Kubeconfig: plane.Kubeconfig,
			Programs: s.programs, Processes: s.processes, Dir: filepath.Join(root, component.Name), Values: providers.ValuesOf(s.Provider, s.Cell.Cell),
		}
		if err := os.Mkdir(host.Dir, 0o755); err != nil {
			return err
		}
		return component.Start(ctx, host)
	}
	return installer.Target, installer.Install(kube.WithProgress(ctx, s.Log.Printf), components)
}

// startWorkloads starts what turns a ReplicaSet into processes and endpoints.
func (s *sandbox) startWorkloads(ctx context.Context, plane *ControlPlane) error {
	err := s.processes.Start(process.Spec{Name: cluster.ControllerManagerName, Path: s.programs[cluster.ControllerManagerName].Path, Args: []string{
		"--kubeconfig=" + plane.Kubeconfig, "--leader-elect=false", "--secure-port=0",
		"--controllers=deployment,replicaset,endpoint,endpointslice,garbagecollector,namespace",
		// Concurrent specs would otherwise wait on one another.
		"--kube-api-qps=500", "--kube-api-burst=1000",
	}})
	if err != nil {
		return err
	}
	kubelet := &Kubelet{Images: map[string]string{cluster.BackendImageName: self}, LogFile: filepath.Join(logDir, "pods.log")}
	return kubelet.Start(context.WithoutCancel(ctx), plane.Client.Config)
}

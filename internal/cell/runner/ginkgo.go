package runner

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/ginkgo/command"
	ginkgorun "github.com/onsi/ginkgo/v2/ginkgo/run"

	"github.com/trueweight/trueweight/internal/cluster/embedded/process"
	"github.com/trueweight/trueweight/internal/cluster/remote"
	"github.com/trueweight/trueweight/suites"
)

const (
	// socketVariable is set for the `ginkgo` command that a run starts, and so for that command's processes.
	socketVariable = "TRUEWEIGHT_RUN_SOCKET"
	ginkgoCommand  = "ginkgo"
	// Ginkgo gives this first argument to each of its processes.
	testFlag = "--test.timeout=0"

	// Specs mostly wait, so several share a core. With more, their background traffic would crowd out their samples.
	specsPerCore = 3
	mostParallel = 16
	niceness     = 5
)

// DefaultParallel returns how many specs this machine can run at once.
func DefaultParallel() int { return min(specsPerCore*runtime.NumCPU(), mostParallel) }

// runGinkgo runs the `ginkgo` command, which is linked into this program, with this program as its test binary.
func (o Options) runGinkgo(ctx context.Context, socket, dir string, specs Suite) error {
	together := len(slices.DeleteFunc(slices.Clone(specs), func(spec suites.Spec) bool { return runsAlone(spec, o.Cell.Serial) }))
	parallel := cmp.Or(o.Parallel, DefaultParallel())
	o.Log.Printf("running %d specs: %d up to %d at a time, then %d alone", len(specs), together, parallel, len(specs)-together)
	if len(specs) == 0 || ctx.Err() != nil {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// Ginkgo knows a compiled suite by this suffix.
	suite := filepath.Join(filepath.Dir(socket), "trueweight.test")
	if err := os.Symlink(self, suite); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(dir, "ginkgo.log"))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	var limit time.Duration
	for _, spec := range specs {
		limit += timeLimit(spec) + 2*cleanupTime
	}

	cmd := exec.CommandContext(ctx, self, ginkgoCommand, fmt.Sprint("--procs=", max(1, min(parallel, together))),
		fmt.Sprint("--timeout=", limit), "--no-color", "-v", "--silence-skips", suite)
	cmd.Stdout, cmd.Stderr = log, log
	// Many processes share a few cores with the cluster, so each trades memory for CPU.
	cmd.Env = append(os.Environ(), socketVariable+"="+socket, "GOMAXPROCS=1", "GOGC=300")
	// Its processes learn of an interrupt from AwaitStop. A second one, from the terminal, would skip their clean-up.
	process.Tether(cmd)
	cmd.Cancel, cmd.WaitDelay = nil, cleanupTime
	if err := cmd.Start(); err != nil {
		return err
	}
	// On a busy machine the load must yield to the gateway, or it would cause the timeouts that it then reports.
	_ = syscall.Setpriority(syscall.PRIO_PGRP, cmd.Process.Pid, niceness)
	if err := cmd.Wait(); err != nil {
		_ = process.KillGroup(cmd.Process.Pid)
		return fmt.Errorf("see %s (%w)", log.Name(), err)
	}
	return nil
}

// ActAsGinkgo plays the `ginkgo` command or one of its processes and then exits, if a run started this program for
// that. Otherwise it returns at once. suiteOf is given the run's Options.Input.
func ActAsGinkgo(suiteOf func(input []byte) (Suite, error)) {
	socket := os.Getenv(socketVariable)
	if socket == "" || len(os.Args) < 2 {
		return
	}
	switch os.Args[1] {
	case ginkgoCommand:
		command.Program{Name: ginkgoCommand, DefaultCommand: ginkgorun.BuildRunCommand()}.RunAndExit(os.Args[1:])
	case testFlag:
		// Ginkgo has registered its own flags with the flag package, which exits on an error.
		_ = flag.CommandLine.Parse(slices.DeleteFunc(os.Args[1:], func(arg string) bool { return strings.HasPrefix(arg, "--test.") }))
		if !runTree(suiteOf, socket) {
			os.Exit(1)
		}
		os.Exit(0)
	}
}

func runTree(suiteOf func([]byte) (Suite, error), socket string) bool {
	ctx := context.Background()
	run, err := remote.Dial(ctx, socket)
	if err != nil {
		return Refuse(noTest{}, err)
	}
	defer run.Close()
	job, err := remote.Call[Job](ctx, run, "Job", remote.None{})
	if err != nil {
		return Refuse(noTest{}, err)
	}
	suite, err := suiteOf(job.Input)
	if err != nil {
		return Refuse(noTest{}, err)
	}
	tree := Tree{Suite: suite, Focus: job.Focus, Serial: job.Serial, Open: func(context.Context, string) (string, error) { return socket, nil }}
	config, _ := ginkgo.GinkgoConfiguration()
	return tree.Run(noTest{}, config)
}

// noTest stands in for *testing.T. The result of RunSpecs says the same as a call to Fail.
type noTest struct{}

func (noTest) Fail() {}

package run

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/ginkgo/command"
	ginkgorun "github.com/onsi/ginkgo/v2/ginkgo/run"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/cluster/embedded"
	"github.com/trueweight/trueweight/internal/exit"
	"github.com/trueweight/trueweight/internal/files"
	"github.com/trueweight/trueweight/internal/process"
	"github.com/trueweight/trueweight/internal/progress"
	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites/backend"
)

const (
	// folderVariable is set for the `ginkgo` command that Launch starts, and so for that command's processes.
	folderVariable = "TRUEWEIGHT_LAUNCH"
	// That folder has the Plan, and in the end the first process's ending.
	planFile, endingFile = "plan", "ending"
	ginkgoCommand        = "ginkgo"
	// Ginkgo gives this first argument to each of its processes.
	testFlag = "--test.timeout=0"
	// startTime allows for every binary being built from source.
	startTime = 3 * time.Hour
)

// ending is a verdict on its way from Ginkgo's first process.
type ending struct {
	Status  exit.Status
	Message string
}

// Launch runs the `ginkgo` command, which is linked into this program, with this program as its compiled suite. It
// returns the result, if the run left one, and the verdict. If this process is killed, the run still cleans up.
func (p *Plan) Launch(ctx context.Context, out, log *os.File) (*result.Result, error) {
	process.CleansUp()
	dir, err := os.MkdirTemp("", "trueweight-")
	if err != nil {
		return nil, exit.With(exit.CannotRun, err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	ginkgoLog := filepath.Join(dir, "ginkgo.log")
	ginkgoErr := p.runGinkgo(ctx, dir, ginkgoLog, out, log)
	r := result.Find(p.Results, &p.Result)
	output, _ := os.ReadFile(ginkgoLog)
	if r != nil {
		_ = files.Write(filepath.Join(filepath.Dir(r.Path), "ginkgo.log"), output) // The result says more.
	}
	var ended ending
	switch {
	case load(filepath.Join(dir, endingFile), &ended) != nil:
		err = fmt.Errorf("the suite's first process ended early (%w): %s", ginkgoErr, process.LastLines(string(output)))
		if p.Cluster != cluster.Embedded && p.Kept == nil {
			err = fmt.Errorf("%w\nit has not cleaned up: delete the kind cluster or the namespaces that the log names", err)
		}
		return r, verdict(cmp.Or(r, &result.Result{}), err)
	case ended.Status != exit.Passed:
		return r, exit.With(ended.Status, errors.New(ended.Message))
	}
	return r, nil
}

func (p *Plan) runGinkgo(ctx context.Context, dir, ginkgoLog string, out, log *os.File) error {
	selected, err := p.suite.Select(p.Result.Focus)
	if err != nil {
		return err
	}
	limit := startTime
	for _, spec := range selected {
		limit += timeLimit(spec) + 2*cleanupTime
	}
	together, processes := p.processes(selected)
	progress.New(log, p.Result.Started).Printf("%d specs: %d up to %d at a time, then %d alone", len(selected), together, p.Parallel, len(selected)-together)
	// Ginkgo knows a compiled suite by this suffix.
	suite := filepath.Join(dir, "trueweight.test")
	if err := errors.Join(os.Symlink(p.Self, suite), save(filepath.Join(dir, planFile), p)); err != nil {
		return err
	}
	output, err := os.Create(ginkgoLog)
	if err != nil {
		return err
	}
	defer func() { _ = output.Close() }()
	return process.Supervise(ctx, 2*cleanupTime, output, []*os.File{out, log}, []string{folderVariable + "=" + dir}, p.Self,
		ginkgoCommand, fmt.Sprint("--procs=", processes), fmt.Sprint("--timeout=", limit), "--no-color", "-v", "--silence-skips", suite)
}

// RunAsChild plays a part for which the harness has started this program again, and exits. Otherwise it returns at once.
func (a Additions) RunAsChild() {
	dir, args := os.Getenv(folderVariable), append(os.Args[1:], "")
	switch part := args[0]; {
	case part == backend.Command:
		process.Main(part, func(ctx context.Context) error { return backend.Serve(ctx, os.Args[2:]) })
	case part == embedded.Command:
		process.Main(part, func(ctx context.Context) error { return embedded.Serve(ctx, a.Provider) })
	case part == cluster.GitCommand:
		process.Main(part, func(context.Context) error { return cluster.ServeGit(args[1], args[2]) })
	case part == ginkgoCommand && dir != "":
		command.Program{Name: ginkgoCommand, DefaultCommand: ginkgorun.BuildRunCommand()}.RunAndExit(os.Args[1:])
	case part == testFlag && dir != "":
		if err := a.runLaunched(dir); err != nil {
			log.Fatal(err)
		}
		os.Exit(0)
	}
}

func (a Additions) runLaunched(dir string) error {
	ctx, inherited := process.Inherited(2)
	// Ginkgo has registered its own flags with the flag package, which exits on an error.
	_ = flag.CommandLine.Parse(slices.DeleteFunc(os.Args[1:], func(arg string) bool { return strings.HasPrefix(arg, "--test.") }))
	p := &Plan{additions: a}
	if err := load(filepath.Join(dir, planFile), p); err != nil {
		return err
	}
	config, _ := ginkgo.GinkgoConfiguration()
	t := &tree{Run: &Run{Plan: p, out: inherited[0], log: progress.New(inherited[1], p.Result.Started)}, launched: true}
	if t.run(ctx, noTest{}, config); config.ParallelProcess > 1 {
		return nil
	}
	return save(filepath.Join(dir, endingFile), ending{exit.Of(t.verdict), fmt.Sprint(t.verdict)})
}

// noTest stands in for *testing.T. The verdict says more than a call to Fail.
type noTest struct{}

func (noTest) Fail() {}

// save uses gob, since JSON leaves out of a cell what tables must not publish.
func save[T any](path string, value T) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(value); err != nil {
		return err
	}
	return os.WriteFile(path, data.Bytes(), 0o600)
}

func load[T any](path string, into *T) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return gob.NewDecoder(bytes.NewReader(data)).Decode(into)
}

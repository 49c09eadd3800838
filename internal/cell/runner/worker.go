package runner

import (
	"context"
	"errors"
	"fmt"
	"net/rpc"
	"net/rpc/jsonrpc"
	"os"
	"slices"
	"syscall"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	"github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/result"
	"github.com/trueweight/trueweight/suites"
	"github.com/trueweight/trueweight/suites/framework"
	"github.com/trueweight/trueweight/suites/framework/target"
)

// Work is the worker's side of Run: it asks its parent for a spec, runs it under Ginkgo and reports back.
func Work(ctx context.Context) error {
	const firstExtraFile = 3
	parent := parentClient{jsonrpc.NewClient(os.NewFile(firstExtraFile, "parent"))}
	var job Job
	if err := parent.call(ctx, "Job", struct{}{}, &job); err != nil {
		return fmt.Errorf("only `trueweight run` can start a worker: %w", err)
	}
	all := suites.All()
	i := slices.IndexFunc(all, func(spec suites.Spec) bool { return spec.ID == job.ID })
	if i < 0 {
		return fmt.Errorf("no spec is named %q: the program was replaced during the run", job.ID)
	}
	go func() {
		// The call also returns when the parent dies.
		_ = parent.call(context.Background(), "AwaitStop", struct{}{}, nil)
		_ = syscall.Kill(os.Getpid(), syscall.SIGTERM)
	}()
	return parent.call(context.WithoutCancel(ctx), "Report", runUnderGinkgo(all[i], job, parent), nil)
}

func runUnderGinkgo(spec suites.Spec, job Job, parent parentClient) result.Spec {
	var env *framework.Env
	var observed result.Spec
	fail := func(check, message string) {
		observed.Failures = append(observed.Failures, result.Failure{Check: check, Message: message})
	}

	ginkgo.It(spec.Title, ginkgo.Label(spec.AllLabels()...), ginkgo.NodeTimeout(timeLimit(spec)), func(ctx ginkgo.SpecContext) {
		var err error
		env, err = framework.New(ctx, spec.ID, job.Target, parent)
		gomega.Expect(err).NotTo(gomega.HaveOccurred())
		spec.Run(env)
	})
	ginkgo.AfterEach(ginkgo.NodeTimeout(cleanupTime), ginkgo.GracePeriod(cleanupTime), func(ctx ginkgo.SpecContext) {
		if env == nil {
			return
		}
		restoreErr := parent.call(ctx, "RestoreAll", struct{}{}, nil)
		observed = env.Finish(ctx)
		if len(observed.Failures) > 0 || ginkgo.CurrentSpecReport().Failed() {
			if err := env.Dump(ctx, job.Dir); err != nil {
				ginkgo.GinkgoWriter.Println("the dump is incomplete:", err)
			}
		}
		if err := errors.Join(restoreErr, env.Remove(ctx)); err != nil {
			fail(string(framework.Setup), "clean up: "+err.Error())
		}
		if len(observed.Failures) > 0 && !ginkgo.CurrentSpecReport().Failed() {
			ginkgo.Fail(observed.Failures[0].Message)
		}
	})
	ginkgo.ReportAfterEach(func(report ginkgo.SpecReport) {
		switch report.State {
		case types.SpecStatePassed:
		case types.SpecStateFailed:
			// The fixture has recorded the failures that name a check.
			if !slices.ContainsFunc(observed.Failures, func(f result.Failure) bool { return f.Message == report.Failure.Message }) {
				fail(checkAssertion, report.Failure.Message)
			}
		default:
			fail(checkWorker, fmt.Sprintf("wanted the spec to finish; it %s: %s %s", report.State, report.Failure.Message, report.Failure.ForwardedPanic))
		}
		for _, failure := range observed.Failures {
			ginkgo.GinkgoWriter.Printf("FAILED %s: %s\n", failure.Check, failure.Message)
		}
	})

	gomega.RegisterFailHandler(ginkgo.Fail)
	config, reporter := ginkgo.GinkgoConfiguration()
	config.FailOnEmpty, reporter.Verbose, reporter.NoColor = true, true, true
	if !ginkgo.RunSpecs(silentT{}, spec.ID, config, reporter) && len(observed.Failures) == 0 {
		fail(checkWorker, "wanted the spec to run; Ginkgo failed outside it")
	}
	return observed
}

// silentT stands in for *testing.T. The result of RunSpecs says the same as a call to Fail.
type silentT struct{}

func (silentT) Fail() {}

// parentClient is the worker's end of Parent, and its target.Faults.
type parentClient struct{ rpc *rpc.Client }

func (p parentClient) call(ctx context.Context, method string, args, reply any) error {
	select {
	case call := <-p.rpc.Go("Parent."+method, args, reply, nil).Done:
		return call.Error
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p parentClient) Interrupt(ctx context.Context, component target.Component) error {
	return p.call(ctx, "Interrupt", component, nil)
}

func (p parentClient) Restore(ctx context.Context, component target.Component) error {
	return p.call(ctx, "Restore", component, nil)
}

func (p parentClient) PluginMemory(ctx context.Context) (int64, error) {
	var bytes int64
	if err := p.call(ctx, "PluginMemory", struct{}{}, &bytes); err != nil {
		return 0, err
	}
	return bytes, nil
}

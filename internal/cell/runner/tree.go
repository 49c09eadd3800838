package runner

import (
	"context"
	"errors"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	"github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/cluster/remote"
	"github.com/trueweight/trueweight/suites"
)

const description = "Trueweight"

// Tree is the Ginkgo tree: a container for each topic, and an It for each spec. A process can run only one.
type Tree struct {
	Suite Suite
	// Focus is the label filter, and Serial makes every spec run alone.
	Focus  string
	Serial bool
	// Open returns the socket of the run, once its cluster is ready. Only Ginkgo's first process calls it.
	Open func(ctx context.Context, focus string) (socket string, err error)
	// Close, if set, waits for the run to write its result, and returns its verdict. It is called even if Open failed.
	Close func(context.Context) error

	// Set in each process before its first spec.
	run *remote.Client
	job Job
}

// Run builds the tree and runs it.
func (t *Tree) Run(test ginkgo.GinkgoTestingT, config types.SuiteConfig) bool {
	selected, err := t.Suite.Select(t.Focus)
	if err != nil {
		return Refuse(test, err)
	}
	if config.FlakeAttempts > 1 {
		return Refuse(test, errors.New("--flake-attempts would run a failed spec again, and a verdict rests on one attempt: leave it out"))
	}
	t.register(selected, config)
	config.LabelFilter, config.FailOnEmpty = t.Focus, true
	// Ginkgo orders single specs by priority only when it may shuffle them.
	config.RandomizeAllSpecs = true
	focus := t.effectiveFocus(selected, config)

	ginkgo.SynchronizedBeforeSuite(func(ctx ginkgo.SpecContext) []byte {
		if focus == nil {
			must(errors.New("none of the Trueweight specs is left after Ginkgo's filters"))
		}
		ginkgo.DeferCleanup(t.finish, ginkgo.NodeTimeout(3*cleanupTime))
		socket, err := t.Open(ctx, *focus)
		must(err)
		return []byte(socket)
	}, func(ctx ginkgo.SpecContext, socket []byte) {
		must(t.connect(ctx, string(socket)))
	})

	gomega.RegisterFailHandler(ginkgo.Fail)
	return ginkgo.RunSpecs(test, description, config)
}

// Refuse fails the suite with an error, in a way that Ginkgo prints once however many processes it runs.
func Refuse(test ginkgo.GinkgoTestingT, err error) bool {
	ginkgo.ReportBeforeSuite(func(ginkgo.Report) { must(err) })
	return ginkgo.RunSpecs(test, description)
}

func must(err error) {
	if err != nil {
		ginkgo.Fail(err.Error(), 1)
	}
}

func (t *Tree) register(selected Suite, config types.SuiteConfig) {
	var topics []string
	byTopic := map[string][]suites.Spec{}
	for _, spec := range t.Suite {
		if onRequest(spec) && selected.index(spec.ID) < 0 {
			continue
		}
		if byTopic[spec.Topic] == nil {
			topics = append(topics, spec.Topic)
		}
		byTopic[spec.Topic] = append(byTopic[spec.Topic], spec)
	}
	for _, topic := range topics {
		ginkgo.Describe(topic, locationOf(byTopic[topic][0]), func() {
			for _, spec := range byTopic[topic] {
				ginkgo.It(spec.ID+": "+spec.Title, t.decorators(spec, config), func(ctx ginkgo.SpecContext) {
					// A parallel Ginkgo of the user's would show the run's lines only afterwards, under another spec.
					quiet := t.Close != nil && config.ParallelTotal > 1
					(&specRun{spec: spec, run: t.run, job: t.job, quiet: quiet}).body(ctx)
				})
			}
		})
	}
}

func (t *Tree) decorators(spec suites.Spec, config types.SuiteConfig) []any {
	decorators := []any{locationOf(spec), ginkgo.Label(spec.AllLabels()...), ginkgo.NodeTimeout(timeLimit(spec)), ginkgo.GracePeriod(cleanupTime)}
	// Specs run in the suite's order, except that the long ones start first where several run at once.
	priority := -t.Suite.index(spec.ID)
	if runsAlone(spec, t.Serial) {
		decorators = append(decorators, ginkgo.Serial)
	} else if config.ParallelTotal > 1 {
		priority += spec.Seconds * len(t.Suite)
	}
	if !config.RandomizeAllSpecs {
		decorators = append(decorators, ginkgo.SpecPriority(priority))
	}
	return decorators
}

func runsAlone(spec suites.Spec, serialCell bool) bool {
	return spec.Alone || spec.Disturbs || serialCell
}

// locationOf lets Ginkgo's reports and --focus-file refer to the spec's own file.
func locationOf(spec suites.Spec) types.CodeLocation {
	entry := reflect.ValueOf(spec.Run).Pointer()
	file, line := runtime.FuncForPC(entry).FileLine(entry)
	return types.CodeLocation{FileName: file, LineNumber: line}
}

// effectiveFocus returns a label filter for exactly the specs that will run, or nil if none will. Ginkgo's other
// filters may leave some out, and the result must not claim those.
func (t *Tree) effectiveFocus(selected Suite, config types.SuiteConfig) *string {
	reports := ginkgo.PreviewSpecs(description, config).SpecReports.WithState(types.SpecStatePassed)
	var ids []string
	for _, spec := range selected {
		if slices.ContainsFunc(reports, func(r types.SpecReport) bool { return strings.HasPrefix(r.LeafNodeText, spec.ID+": ") }) {
			ids = append(ids, spec.ID)
		}
	}
	switch len(ids) {
	case 0:
		return nil
	case len(selected):
		return &t.Focus
	}
	return new(strings.Join(ids, " || "))
}

// finish runs in the first process, once the others have ended.
func (t *Tree) finish(ctx ginkgo.SpecContext) {
	if t.run != nil {
		_ = remote.Tell(ctx, t.run, "Finish", remote.None{}) // The run may end before it has answered.
	}
	if t.Close != nil {
		must(t.Close(ctx))
	}
}

func (t *Tree) connect(ctx context.Context, socket string) (err error) {
	if t.run, err = remote.Dial(ctx, socket); err != nil {
		return err
	}
	if t.job, err = remote.Call[Job](ctx, t.run, "Job", remote.None{}); err != nil {
		return err
	}
	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	ginkgo.DeferCleanup(stop)
	go func() {
		// The call also returns if the run dies. Either way Ginkgo is interrupted, so that the spec cleans up.
		_ = remote.Tell(watching, t.run, "AwaitStop", remote.None{})
		if watching.Err() == nil {
			_ = syscall.Kill(os.Getpid(), syscall.SIGTERM)
		}
	}()
	return nil
}

package run

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	"github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/exit"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/internal/process"
	"github.com/trueweight/trueweight/internal/progress"
	"github.com/trueweight/trueweight/suites"
)

const description = "Trueweight"

// tree is the Ginkgo tree: a container for each topic, and an It for each spec. A process can run only one.
type tree struct {
	*Run
	// launched means that Ginkgo's own output is not shown, so the log says what each spec does.
	launched bool
	// verdict is that of Finish.
	verdict error

	// Set in each process before its first spec.
	Job     Job
	control cluster.Control
}

// RunSpecs runs the plan as a Ginkgo suite, in a test.
func (p *Plan) RunSpecs(ctx context.Context, test ginkgo.GinkgoTestingT, config types.SuiteConfig) {
	// The user has chosen how many processes there are, with no thought of a cluster for each.
	p.FromSource, p.Apart = true, false
	t := &tree{Run: &Run{Plan: p, log: progress.New(os.Stdout, p.Result.Started), out: os.Stdout}}
	t.run(ctx, test, config)
}

// Refuse fails the suite with an error, in a way that Ginkgo prints once however many processes it runs.
func Refuse(test ginkgo.GinkgoTestingT, err error) {
	ginkgo.ReportBeforeSuite(func(ginkgo.Report) { must(err) })
	ginkgo.RunSpecs(test, description)
}

// run interrupts Ginkgo when the context ends, so that the specs clean up.
func (t *tree) run(ctx context.Context, test ginkgo.GinkgoTestingT, config types.SuiteConfig) {
	selected, err := t.loadSuite()
	if err == nil && config.FlakeAttempts > 1 {
		err = errors.New("--flake-attempts would run a failed spec again, and a verdict rests on one attempt: leave it out")
	}
	if t.verdict = err; err != nil {
		Refuse(test, err)
		return
	}
	t.verdict = exit.With(exit.CannotRun, errors.New("interrupted")) // Until Finish says otherwise.
	t.register(selected, config)
	config.LabelFilter, config.FailOnEmpty = t.Result.Focus, true
	// Ginkgo orders single specs by priority only when it may shuffle them.
	config.RandomizeAllSpecs = true
	left := t.narrow(selected, config)
	alive, interrupt := context.WithCancel(ctx)
	defer interrupt()
	// A signal that came before the first node would find Ginkgo not yet listening.
	stopWatching := func() bool { return false }
	watch := sync.OnceFunc(func() { stopWatching = context.AfterFunc(alive, process.InterruptSelf) })
	finish := sync.OnceFunc(func() { t.verdict = t.Finish(context.WithoutCancel(ctx)) })
	var began atomic.Bool

	ginkgo.SynchronizedBeforeSuite(func(ctx ginkgo.SpecContext) []byte {
		if !left {
			must(errors.New("none of the Trueweight specs is left after Ginkgo's filters"))
		}
		watch()
		began.Store(true)
		// This runs once the other processes have ended. A failure of Start has been shown already.
		ginkgo.DeferCleanup(func(ginkgo.SpecContext) {
			if finish(); t.err == nil {
				must(t.verdict)
			}
		}, ginkgo.NodeTimeout(3*cleanupTime), ginkgo.GracePeriod(3*cleanupTime))
		var started []Job
		must(InDir(t.Dir, func() (err error) { started, err = t.Start(ctx); return err }))
		data, _ := json.Marshal(started) // The result has much the same in it.
		return data
	}, func(data []byte) {
		var jobs []Job
		must(json.Unmarshal(data, &jobs))
		t.Job = jobs[(config.ParallelProcess-1)%len(jobs)]
		watch()
		t.begin(alive, interrupt)
	}, ginkgo.GracePeriod(cleanupTime))

	gomega.RegisterFailHandler(ginkgo.Fail)
	ginkgo.RunSpecs(test, description, config)
	// Ginkgo skips its clean-up at a second interrupt, and one signal to all of a run's processes arrives as two.
	if stopWatching(); began.Load() {
		finish()
	}
	t.hold(ctx)
}

// begin readies a process for its specs.
func (t *tree) begin(alive context.Context, interrupt func()) {
	if t.control = controlOf(t.Job.Running); t.Job.Type == cluster.Embedded {
		// There a component that has died stays dead, so the specs may as well stop.
		watching, stop := context.WithCancel(alive)
		ginkgo.DeferCleanup(stop) // It runs before the cluster is removed.
		go func() {
			for ; watching.Err() == nil; time.Sleep(time.Second) {
				if len(t.control.Deaths(watching)) > 0 && watching.Err() == nil {
					interrupt()
				}
			}
		}()
	}
	if t.launched {
		// Many processes share a few cores with the cluster. Each trades memory for CPU, and yields to the gateway, or it
		// would cause the timeouts that it then reports.
		runtime.GOMAXPROCS(1)
		debug.SetGCPercent(300)
		process.Yield()
	}
}

// InDir does some work in another working folder.
func InDir(dir string, work func() error) error {
	here, err := os.Getwd()
	if err == nil {
		err = os.Chdir(dir)
	}
	if err != nil {
		return err
	}
	return errors.Join(work(), os.Chdir(here))
}

func (t *tree) register(selected matrix.Suite, config types.SuiteConfig) {
	var topics []string
	byTopic := map[string][]suites.Spec{}
	for _, spec := range t.suite {
		if matrix.OnRequest(spec) && selected.Index(spec.ID) < 0 {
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
					// A parallel Ginkgo of the user's would show a spec's progress only afterwards.
					(&specRun{tree: t, spec: spec, quiet: !t.launched && config.ParallelTotal > 1}).body(ctx)
				})
			}
		})
	}
}

// narrow makes the focus that of exactly the specs that will run, and reports whether any will. Ginkgo's other filters
// may leave some out, and the result must not claim those.
func (t *tree) narrow(selected matrix.Suite, config types.SuiteConfig) bool {
	reports := ginkgo.PreviewSpecs(description, config).SpecReports.WithState(types.SpecStatePassed)
	var ids []string
	for _, spec := range selected {
		if slices.ContainsFunc(reports, func(r types.SpecReport) bool { return strings.HasPrefix(r.LeafNodeText, spec.ID+": ") }) {
			ids = append(ids, spec.ID)
		}
	}
	if len(ids) < len(selected) {
		t.Result.Focus = strings.Join(ids, " || ")
		t.Result.Command = t.command(&t.Result)
	}
	return len(ids) > 0
}

func (t *tree) decorators(spec suites.Spec, config types.SuiteConfig) []any {
	decorators := []any{locationOf(spec), ginkgo.Label(spec.AllLabels()...), ginkgo.NodeTimeout(timeLimit(spec)), ginkgo.GracePeriod(cleanupTime)}
	// Specs run in the suite's order, except that the long ones start first where several run at once.
	priority := -t.suite.Index(spec.ID)
	if t.runsAlone(spec) {
		decorators = append(decorators, ginkgo.Serial)
	} else if config.ParallelTotal > 1 {
		priority += spec.Seconds * len(t.suite)
	}
	if !config.RandomizeAllSpecs {
		decorators = append(decorators, ginkgo.SpecPriority(priority))
	}
	return decorators
}

// locationOf lets Ginkgo's reports and --focus-file refer to the spec's own file.
func locationOf(spec suites.Spec) types.CodeLocation {
	entry := reflect.ValueOf(spec.Run).Pointer()
	file, line := runtime.FuncForPC(entry).FileLine(entry)
	return types.CodeLocation{FileName: file, LineNumber: line}
}

func must(err error) {
	if err != nil {
		ginkgo.Fail(err.Error(), 1)
	}
}

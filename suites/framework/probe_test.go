package framework

import (
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/suites/backend"
)

func TestIdentify(t *testing.T) {
	env := &Env{Namespace: "ours", namespaces: []string{"ours", "ours-other"}}
	probe := &Probe{env: env, app: &App{Name: "app"}, Also: []string{"legacy"}}
	for _, c := range []struct {
		answer backend.Answer
		who    string
	}{
		{backend.Answer{Namespace: "ours", App: "app", Revision: "v1"}, "v1"},
		{backend.Answer{Namespace: "ours", App: "app", Revision: "v1", Marked: true}, "v2"},
		{backend.Answer{Namespace: "ours", App: "legacy", Revision: "p1"}, "legacy"},
		{backend.Answer{Namespace: "ours", App: "neighbour", Revision: "v1"}, ""},
		{backend.Answer{Namespace: "ours-other", App: "app", Revision: "v1"}, ""},
		{backend.Answer{Namespace: "another-spec", App: "legacy"}, ""},
	} {
		if who, err := probe.identify(c.answer); who != c.who || (err != nil) != (c.who == "") {
			t.Errorf("%+v: got %q, %v", c.answer, who, err)
		}
	}
}

func TestCaseComparesOnlyWhatItNames(t *testing.T) {
	g := NewWithT(t)
	answer := backend.Answer{App: "app", Revision: "v1", Path: "/a", Echo: map[string]string{"X-Build": "a+b"}}
	compare := func(want backend.Answer) error { return Case{Want: want}.compare(answer) }
	g.Expect(compare(backend.Answer{App: "app"})).To(Succeed())
	g.Expect(compare(answer)).To(Succeed())
	g.Expect(compare(backend.Answer{App: "app", Revision: "v2"})).To(MatchError("wanted app v2; saw app v1"))
	g.Expect(compare(backend.Answer{App: "app", Path: "/b"})).To(MatchError("wanted it to arrive as /b; saw /a"))
	g.Expect(compare(backend.Answer{App: "app", Echo: map[string]string{"X-Build": "c"}})).To(MatchError("wanted it to arrive with X-Build: c; saw a+b"))
}

func TestWaitsEndTheSpecUnderTheirCheck(t *testing.T) {
	seen := func() error { return errors.New("none") }
	for want, body := range map[string]func(*Env){
		"wanted a pod within 1ms; saw: none": func(e *Env) { e.Await(RolloutState, "a pod", time.Millisecond, seen) },
		"wanted a pod for 1m0s; saw: none":   func(e *Env) { e.Throughout(RolloutState, "a pod", time.Minute, seen) },
	} {
		e := &Env{Ctx: t.Context()}
		e.Run(func(e *Env) {
			e.Hold(-time.Second)
			body(e)
			t.Error("the spec went on")
		})
		NewWithT(t).Expect(e.result.Failures).To(ConsistOf(And(
			HaveField("Check", string(RolloutState)), HaveField("Message", want), HaveField("From", Not(BeZero())))))
	}
}

func TestProgressNamesTheWait(t *testing.T) {
	g, e := NewWithT(t), &Env{Ctx: t.Context()}
	e.Await(Setup, "a pod", time.Minute, func() error {
		g.Expect(e.Progress()).To(HavePrefix("waiting for a pod ("))
		return nil
	})
	g.Expect(e.Progress()).To(BeEmpty())
}

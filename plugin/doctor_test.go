package plugin_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/trueweight/trueweight/internal/apitest"
	"github.com/trueweight/trueweight/internal/doctor"
	"github.com/trueweight/trueweight/internal/manifest"
)

// noStep is where a Rollout stops that is not stopped.
const noStep = -1

// Doctor gets only the manifests. The plugin is the real process, whose writes the API server validates.
func TestDoctorReportsAStepExactlyWhenThePluginRefusesIt(t *testing.T) {
	t.Parallel()
	_, err := current()
	apitest.Require(t, err)
	const trials = 60
	var refused, passed atomic.Int32
	t.Cleanup(func() {
		NewWithT(t).Expect([]int32{refused.Load(), passed.Load()}).To(HaveEach(BeNumerically(">=", trials/5)), "both outcomes must be common")
	})
	for seed := range uint64(trials) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 16))
			r := newRig(t, pick(random, "{httpRoute: web, allowMirror: true}", "{httpRoute: web, allowMirror: true, weightScale: 100}"), randomSteps(random)...)
			route := r.httpRoute("web", randomRules(random)...)
			foretold, stopped := r.firstStepThatDoctorReports(route), r.firstRefusedStep()
			r.Expect(foretold).To(Equal(stopped), "%s\n%s", route.manifest, r.manifest())
			if stopped == noStep {
				passed.Add(1)
			} else {
				refused.Add(1)
			}
		})
	}
}

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

// randomRules comes near the limits of a route: 16 rules, 128 matches, and 16 headers in a match.
func randomRules(random *rand.Rand) (rules []string) {
	var manyHeaders []string
	for i := range 16 {
		manyHeaders = append(manyHeaders, fmt.Sprintf("{name: h%d, value: v}", i))
	}
	for i := range []int{1, 1, 2, 5, 6, 8, 9}[random.IntN(7)] {
		match := fmt.Sprintf("{path: {value: /p%d}}", i)
		if i == 0 {
			match = pick(random, match, match, "{headers: [{name: X, value: v}]}", "{method: POST}", "{headers: ["+strings.Join(manyHeaders, ", ")+"]}",
				strings.Join(slices.Repeat([]string{match}, 60), ", "))
		}
		rules = append(rules, fmt.Sprintf("{matches: [%s], %s}", match, pair))
	}
	return rules
}

func randomSteps(random *rand.Rand) []string {
	steps := []string{"setWeight: 10"}
	for range 1 + random.IntN(3) {
		name := pick(random, "beta", "qa")
		steps = append(steps, pick(random,
			"setWeight: 50", "pause: {}", "setHeaderRoute: {name: "+name+"}",
			header(name, "exact: a"), header(name, `prefix: "a|("`), header(name, `regex: "a.*"`), header(name, `regex: "^(?!prod).*"`),
			"setHeaderRoute: {name: "+name+", match: [{headerName: other, headerValue: {exact: a}}]}",
			"setHeaderRoute: {name: "+name+", match: [{headerName: not a name, headerValue: {exact: a}}]}",
			"setMirrorRoute: {name: copy, percentage: 100, match: [{method: {exact: GET}}]}", "setMirrorRoute: {name: copy, percentage: 100, match: [{method: {prefix: G}}]}"))
	}
	return steps
}

func (r *rig) manifest() string {
	ro := r.ro.DeepCopy()
	ro.APIVersion, ro.Kind = "argoproj.io/v1alpha1", "Rollout"
	r.Expect(yaml.Unmarshal([]byte("[{name: beta}, {name: qa}, {name: copy}]"), &ro.Spec.Strategy.Canary.TrafficRouting.ManagedRoutes)).To(Succeed())
	text, err := yaml.Marshal(ro)
	r.Expect(err).NotTo(HaveOccurred())
	return string(text)
}

var reportedStep = regexp.MustCompile(`stops at steps\[(\d+)\]`)

func (r *rig) firstStepThatDoctorReports(route *route) int {
	objects, err := manifest.Read([]string{"-"}, strings.NewReader(route.manifest+"\n---\n"+r.manifest()), "")
	r.Expect(err).NotTo(HaveOccurred())
	errors := doctor.ExamineFiles(objects, doctor.Options{}).DownTo(doctor.Error).Findings
	if len(errors) == 0 {
		return noStep
	}
	r.Expect(errors).To(HaveEach(HaveField("Problem", MatchRegexp(reportedStep.String()))))
	index, err := strconv.Atoi(reportedStep.FindStringSubmatch(errors[0].Problem)[1])
	r.Expect(err).NotTo(HaveOccurred())
	return index
}

func (r *rig) firstRefusedStep() int {
	var weight int32
	for i, step := range r.spec().Steps {
		r.ro.Status.CurrentStepIndex = new(int32(i))
		if step.SetWeight != nil {
			weight = *step.SetWeight
		}
		var refusal string
		if step.SetHeaderRoute != nil || step.SetMirrorRoute != nil {
			refusal = r.step(int32(i))
		}
		if refusal += r.setWeight(weight); refusal != "" {
			r.t.Log(refusal)
			return i
		}
	}
	return noStep
}

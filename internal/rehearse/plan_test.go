package rehearse_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/manifest"
	"github.com/trueweight/trueweight/internal/rehearse"
	"github.com/trueweight/trueweight/suites/framework/feature"
	"github.com/trueweight/trueweight/suites/traffic"
)

// plan adapts the one Rollout of a file that pairs of old and new text have changed.
func plan(t *testing.T, file string, changes ...string) (*rehearse.Plan, error) {
	t.Helper()
	g := NewWithT(t)
	data, err := os.ReadFile(file)
	g.Expect(err).NotTo(HaveOccurred())
	text := string(data)
	for ; len(changes) > 0; changes = changes[2:] {
		g.Expect(text).To(ContainSubstring(changes[0]))
		text = strings.Replace(text, changes[0], changes[1], 1)
	}
	objects, err := manifest.Read([]string{"-"}, strings.NewReader(text), "")
	g.Expect(err).NotTo(HaveOccurred())
	inventory, err := rehearse.NewInventory(objects)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(inventory.Rollouts).To(HaveLen(1))
	return inventory.Plan(inventory.Rollouts[0], rehearse.Anywhere(4))
}

const shopFile = "testdata/shop.yaml"

func shop(t *testing.T, changes ...string) *rehearse.Plan {
	t.Helper()
	p, err := plan(t, shopFile, changes...)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return p
}

func TestEveryChangeIsListed(t *testing.T) {
	NewWithT(t).Expect(shop(t).Notes).To(ContainElements(
		ContainSubstring("the Rollout has 4 pods, not 10"), ContainSubstring("the pause of 10m at step 3"), ContainSubstring("the analysis at step 5"),
		ContainSubstring("Service storefront is made up"), ContainSubstring("on the cell's Gateway")))
}

func TestNothingOfTheUsersWorldIsReached(t *testing.T) {
	g := NewWithT(t)
	p := shop(t, "          ports: [{name: http", "          envFrom: [{secretRef: {name: passwords}}]\n          ports: [{name: http",
		"        managedRoutes:", "        nginx: {stableIngress: front}\n        managedRoutes:")
	all, err := json.Marshal([]any{p.Rollout, p.Objects, p.Routes[0].HTTPRoute})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(string(all)).To(And(
		ContainSubstring(`"containerPort":8000`), Not(MatchRegexp(`registry\.example|passwords|stableIngress|error-rate|"public"|"namespace":"shop"`))))
}

func TestEachRuleIsTheRolloutsOrANeighbour(t *testing.T) {
	g, p := NewWithT(t), shop(t)
	g.Expect(p.Targets).To(HaveExactElements(
		And(HaveField("Own", true), HaveField("Name", ContainSubstring("/checkout"))),
		And(HaveField("Own", false), HaveField("Name", ContainSubstring("/preview")), HaveField("Others", HaveKey("checkout"))),
		And(HaveField("Own", false), HaveField("Others", HaveKey("Service storefront")))))
	g.Expect(p.Stops).To(HaveExactElements(HaveField("Name", "step 2, setWeight 1"), HaveField("Name", "step 4, setWeight 50")))
	g.Expect(p.Highest()).To(Equal(1))
	g.Expect(p.Split(p.Targets[0], p.Stops[0].State, "v1", "v2")).To(Equal(traffic.Split{"v1": 99, "v2": 1}))
}

func TestAHeaderStepGetsARequestOfItsOwn(t *testing.T) {
	g := NewWithT(t)
	p := shop(t, "- setWeight: 50", "- setHeaderRoute: {name: testers, match: [{headerName: X-Team, headerValue: {prefix: qa}}]}")
	var marked rehearse.Target
	g.Expect(p.Targets).To(ContainElement(HaveField("ForHeaders", true), &marked))
	g.Expect(p.Split(marked, p.Stops[0].State, "v1", "v2")).To(Equal(traffic.Split{"v1": 99, "v2": 1}))
	g.Expect(p.Split(marked, p.Stops[1].State, "v1", "v2")).To(Equal(traffic.Split{"v2": 100}))
	g.Expect(p.Split(p.Targets[0], p.Stops[1].State, "v1", "v2")).To(Equal(traffic.Split{"v1": 99, "v2": 1}))
}

func TestAMirrorStepNeedsTheClassesWordOrTheUsers(t *testing.T) {
	g, mirror := NewWithT(t), []string{"- setWeight: 50", "- setMirrorRoute: {name: testers, match: [{method: {exact: GET}}]}"}
	g.Expect(shop(t, mirror...).Needs).To(ContainElements(feature.Mirror, feature.MirrorListed))
	g.Expect(shop(t, append(mirror, "httpRoute: checkout", "{httpRoute: checkout, allowMirror: true}")...).Needs).To(
		And(ContainElement(feature.Mirror), Not(ContainElement(feature.MirrorListed))))
}

func TestAMatchWithNoRequestIsNotCovered(t *testing.T) {
	p := shop(t, "{value: /preview}", `{type: RegularExpression, value: "/(?!old)"}`)
	NewWithT(t).Expect(p.Notes).To(ContainElement(And(HavePrefix("Not covered: "), ContainSubstring("rule 2"))))
}

func TestManifestsThatCannotBeRehearsedSayWhatTheyLack(t *testing.T) {
	for want, change := range map[string][]string{
		"HTTPRoute shop/other is not in the manifests": {"httpRoute: checkout", "httpRoute: other"},
		"its selector matches no route":                {"httpRoute: checkout", "httpRouteSelector: {matchLabels: {a: b}}"},
		"no rule of its routes follows it":             {"- {name: checkout-canary, port: 80, weight: 0}", ""},
	} {
		_, err := plan(t, shopFile, change...)
		NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring("Rollout shop/checkout"), ContainSubstring(want))))
	}
}

func TestEveryExampleIsCoveredWhole(t *testing.T) {
	g := NewWithT(t)
	files, _ := filepath.Glob("../../examples/*.yaml")
	g.Expect(files).NotTo(BeEmpty())
	for _, file := range files {
		p, err := plan(t, file)
		g.Expect(err).NotTo(HaveOccurred(), file)
		g.Expect(p.Notes).NotTo(ContainElement(HavePrefix("Not covered")), file)
	}
}

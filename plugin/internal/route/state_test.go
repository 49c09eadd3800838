package route

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/trueweight/trueweight/plugin/config"
)

var shop = Subject{Namespace: "app", Name: "shop", Stable: "stable", Canary: "canary", OnDemand: true}

func fixture(t testing.TB, name string) *Route {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	var content map[string]any
	NewWithT(t).Expect(yaml.Unmarshal(text, &content)).To(Succeed())
	return New(config.HTTPRoute, content)
}

// The fixture is frozen: a plugin may be upgraded in the middle of a canary.
func TestVersion1OfTheAnnotationIsStillUnderstood(t *testing.T) {
	g := NewWithT(t)
	live := fixture(t, "state-v1.yaml")
	record, _ := live.Record(shop)
	g.Expect(record).To(And(HaveField("Revision", "v2"), HaveField("Changed.Unix()", int64(1e9)), HaveField("HeldSince.Unix()", int64(1e9)),
		HaveField("Rejecting", ConsistOf("Gateway app/old"))))
	g.Expect(view{Subject: shop, route: live}.identity(live.rules()[0])).To(Equal(record.Splits[0].Rule))
	g.Expect(Plan(live, shop, Intent{Split: &Split{}}).Route.Object).To(Equal(fixture(t, "state-v1-at-rest.yaml").Object))
}

func TestAStickyCanaryOfAnEarlierReleaseIsTakenOver(t *testing.T) {
	g := NewWithT(t)
	live := fixture(t, "state-v1-sticky.yaml")
	g.Expect(live.LostRules(shop)).To(BeFalse())
	g.Expect(Inspect(live, shop)).To(HaveField("Copies", HaveLen(len(live.rules())-1)))
	record, _ := Plan(live, shop, Intent{Split: &Split{Max: 100, Canary: 25}}).Route.Record(shop)
	g.Expect(record).To(And(HaveField("Revision", "v2"), HaveField("Moved", 0.25)))
	g.Expect(Plan(live, shop, Intent{Split: &Split{}}).Route.Object).To(Equal(fixture(t, "state-v1-at-rest.yaml").Object))
}

// Such a release gave the Rollout's Services 100 between them, times the weightScale, and kept no record of the user's weights.
func TestAThirdBackendUnderAnEarlierReleasesRecordGoesBackToItsShare(t *testing.T) {
	live := Plan(plainRoute(), declaredShop, Intent{Split: &Split{Max: 100, Canary: 20, Scale: 100}}).Route
	r := live.rules()[0]
	r.setBackends(append(r.backends(), backend("legacy", 100)))
	back := Plan(live, declaredShop, Intent{Split: &Split{}}).Route
	NewWithT(t).Expect(weightsOf(back.rules()[0].backends())).To(Equal([]int64{100, 0, 100}))
}

func TestAPromotionUnderPingPongLeavesNoFilter(t *testing.T) {
	live := Plan(plainRoute(), declaredShop, Intent{Split: &Split{Max: 100, Canary: 100}, HashedBy: "a policy"}).Route
	swapped := Subject{Namespace: "app", Name: "shop", Stable: "canary", Canary: "stable"}
	NewWithT(t).Expect(Plan(live, swapped, Intent{Split: &Split{}}).Route.rules()[0].backends()).To(HaveEach(Not(HaveKey("filters"))))
}

func FuzzAnnotation(f *testing.F) {
	live := fixture(f, "state-v1.yaml")
	for _, seed := range []string{
		live.GetAnnotations()[Annotation], `{`, `null`, `{"version": 2}`, `{"version": 1}`,
		`{"version": 1, "rollouts": {"app/shop": {"splits": [{"added": {"stable": 60}, "stableWeights": []}], "rules": [{}]}, "x": null}}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, annotation string) {
		g := NewWithT(t)
		st, err := parseState(annotation)
		if err != nil {
			g.Expect(err).To(MatchError(errState))
		}
		again, err := parseState(st.String())
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(again.String()).To(Equal(st.String()))

		// Whatever the annotation says, the way back leaves stable with the traffic.
		live.SetAnnotations(map[string]string{Annotation: annotation})
		declared := shop
		declared.OnDemand = false
		back := Plan(live, declared, Intent{Split: &Split{}}).Route
		v := view{Subject: shop, route: back}
		g.Expect(v.refs(back.rules()[0], "stable")).NotTo(BeEmpty())
		g.Expect(v.refs(back.rules()[0], "canary")).NotTo(ContainElement(WithTransform(weightOf, BeNumerically(">", 0))))
	})
}

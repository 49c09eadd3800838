package profile

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

var update = flag.Bool("update", false, "rewrite the table in docs/gateways.md")

func TestTheDocsHaveEveryProfile(t *testing.T) {
	const path = "../../docs/gateways.md"
	g := NewWithT(t)
	page, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred())
	want := regexp.MustCompile(`(?m)^\| Gateway \| .controllerName.*\n(\|.*\n)*`).ReplaceAllLiteral(page, []byte(table()))
	if *update {
		g.Expect(os.WriteFile(path, want, 0o644)).To(Succeed())
		return
	}
	g.Expect(string(page)).To(And(Equal(string(want)), ContainSubstring(table())), "run go test ./plugin/profile -update")
}

func table() string {
	yes := map[bool]string{true: "Yes", false: "No"}
	text := "| Gateway | `controllerName` | Tested | Wait | Mirrors | Sticky cookie | Copies named rules | The plugin also |\n" + strings.Repeat("|---", 8) + "|\n"
	for _, p := range slices.Concat(known, []Profile{Legacy, {Name: "Any other"}}) {
		var controllers, also []string
		for _, controller := range p.Controllers {
			controllers = append(controllers, "`"+controller+"`")
		}
		mirrors := map[bool]string{true: "All requests, or as its class lists", false: "As its class lists"}[p.Mirror]
		if p.MirrorPercent {
			mirrors = "Yes"
		}
		add := func(applies bool, format string, args ...any) {
			if applies {
				also = append(also, fmt.Sprintf(format, args...))
			}
		}
		add(p.RoundsPerPod, "[scales weights up](#weights)")
		add(p.MaxWeight > 0, "[keeps weights within %d](#weights)", p.MaxWeight)
		add(p.RemainderToLast, "[avoids a remainder](#weights)")
		add(len(p.RejectsZero) > 0, "[removes idle references](#idle-references) from %s", strings.ReplaceAll(strings.Trim(fmt.Sprint(p.RejectsZero), "[]"), " ", " and "))
		add(p.FailsOnEmptyService, "[removes references that may be empty](#idle-references)")
		add(p.MayFreezeOnSharedPods, "[removes idle references after a freeze](#idle-references)")
		add(p.HeaderMayOutrankPath, "[keeps sticky rules from taking longer paths](../providers/kong/README.md#the-default-router)")
		add(p.ReportsProgrammed, "[waits for `Programmed`](behaviour.md#verification)")
		add(p.FixedOrder, "[keeps rules in their places](#the-order-of-rules)")
		add(p.HashPolicies, "[restores weights under a hash](#a-consistent-hash)")
		add(p.EndpointLag > 0, "[waits %s at a promotion](behaviour.md#endpoints)", p.EndpointLag)
		add(p.NewServiceLag > 0, "[waits %s for an experiment's Services](../providers/gloo/README.md)", p.NewServiceLag)
		text += fmt.Sprintf("| %s |\n", strings.Join([]string{
			p.Name, strings.Join(controllers, ", "), yes[p.Tested], p.Lag.String(), mirrors, yes[p.Cookie], yes[p.WholeRoutePolicies], strings.Join(also, ", "),
		}, " | "))
	}
	return text
}

// A field that is added to a profile must be added to Strictest too.
func TestStrictestKeepsEveryNeedAndOnlyCommonOffers(t *testing.T) {
	g := NewWithT(t)
	for _, p := range append(slices.Clone(known), Legacy) {
		for _, both := range []Profile{Strictest(p, Profile{}), Strictest(Profile{}, p)} {
			g.Expect(both.Limit()).To(Equal(p.Limit()))
			both.MaxWeight = p.MaxWeight
			g.Expect(reflect.DeepEqual(both.Needs, p.Needs)).To(BeTrue(), p.Name)
			g.Expect(both.Offers).To(BeZero())
		}
		g.Expect(Strictest(p, p).Offers).To(Equal(p.Offers))
	}
}

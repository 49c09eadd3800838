package doctor_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/trueweight/trueweight/internal/doctor"
)

const (
	argoCD = "\n---\napiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: shop, namespace: argocd}\nspec:\n  destination: {namespace: team}\n"
	heals  = "  syncPolicy:\n    automated: {selfHeal: true}\n"
	flux   = "\n---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: shop, namespace: flux-system}\nspec:\n  targetNamespace: team\n"
)

func ignoring(entry string) string {
	return argoCD + heals + "  ignoreDifferences: [{group: gateway.networking.k8s.io, kind: HTTPRoute, " + entry + "}]\n"
}

var withRedirect = rules("{matches: [{path: {value: /old}}], filters: [{type: RequestRedirect, requestRedirect: {scheme: https}}]}")

func TestToolsThatResetTheRoute(t *testing.T) {
	const weights = `jqPathExpressions: [".spec.rules[].backendRefs[].weight"]`
	resets := func(from string) want { return want{warning("sync-resets-route", "from "+from)} }
	for name, tc := range map[string]struct {
		change change
		tool   string
		want   want
	}{
		"Argo CD":                           {nil, argoCD + heals, resets("steps[0]")},
		"no self-healing":                   {nil, argoCD, nil},
		"another namespace":                 {nil, strings.Replace(argoCD, "team", "other", 1) + heals, nil},
		"ignored weights":                   {nil, ignoring(weights), nil},
		"another route's weights":           {nil, ignoring("name: other, " + weights), resets("steps[0]")},
		"an expression that a rule breaks":  {withRedirect, ignoring(weights), resets("steps[0]")},
		"an expression that is not jq":      {nil, ignoring(`jqPathExpressions: [".spec.rules[[["]`), resets("steps[0]")},
		"ignored weights and a header step": {headerStep("exact: a"), ignoring(weights), resets("steps[1]")},
		"a pointer":                         {headerStep("exact: a"), ignoring("jsonPointers: [/spec/rules]"), nil},
		"the field manager":                 {headerStep("exact: a"), ignoring("managedFieldsManagers: [gatewayAPI]"), nil},
		"Flux":                              {nil, flux, resets("steps[0]")},
		"suspended":                         {nil, flux + "  suspend: true", nil},
		"only created":                      {change{"labels: {app: shop}}", "labels: {app: shop}, annotations: {kustomize.toolkit.fluxcd.io/ssa: IfNotPresent}}"}, flux, nil},
		"ignored rules":                     {nil, flux + "  ignore: [{paths: [/spec/rules], target: {name: 'sh.*'}}]", nil},
		"another kind's rules":              {nil, flux + "  ignore: [{paths: [/spec/rules], target: {kind: GRPCRoute}}]", resets("steps[0]")},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(examineText(t, installation(t, "team", tc.change...)+tc.tool, doctor.Options{}).Findings).To(ConsistOf(tc.want))
		})
	}
}

func TestThePrintedLinesCureEveryExample(t *testing.T) {
	for _, example := range []string{"weights", "header-route", "on-demand", "experiment", "ping-pong", "rule-name", "mirror"} {
		for _, tool := range []string{argoCD + heals, flux} {
			g := NewWithT(t)
			manifests := read(t, "../../examples/"+example+".yaml") + strings.Replace(tool, "team", "default", 1)
			found := examineText(t, manifests, doctor.Options{}).DownTo(doctor.Warning)
			g.Expect(found.Findings).To(ConsistOf(HaveField("Code", "sync-resets-route")), example)
			g.Expect(found.Text(doctor.Warning, true)).To(MatchRegexp(`\n +ignore\w*:\n`))
			// A user merges the lines with the syncPolicy that is there.
			lines := "  " + strings.ReplaceAll(strings.TrimPrefix(found.Findings[0].Lines, "syncPolicy:\n"), "\n", "\n  ")
			g.Expect(examineText(t, manifests+lines, doctor.Options{}).DownTo(doctor.Warning).Findings).To(BeEmpty(), "%s with\n%s", example, lines)
		}
	}
}

func TestTheRecipeForArgoCDNeedsNoMoreLines(t *testing.T) {
	app := strings.ReplaceAll(read(t, "../../examples/header-route.yaml"), "demo", "app")
	recipe := strings.Replace(read(t, "../../deploy/gitops/argo-cd.yaml"), "namespace: app", "namespace: default", 1)
	g := NewWithT(t)
	g.Expect(examineText(t, app+"\n---\n"+recipe, doctor.Options{}).DownTo(doctor.Warning).Findings).To(BeEmpty())
	bare, _, _ := strings.Cut(recipe, "  ignoreDifferences:")
	g.Expect(examineText(t, app+"\n---\n"+bare, doctor.Options{}).DownTo(doctor.Warning).Findings).To(HaveLen(1))
}

func TestFluxIsToldToIgnoreThePluginsMarks(t *testing.T) {
	g := NewWithT(t)
	manifests := read(t, "../../examples/weights.yaml") + strings.Replace(flux, "team", "default", 1)
	printed := examineText(t, manifests, doctor.Options{}).DownTo(doctor.Warning).Findings[0].Lines
	g.Expect([]string{printed, read(t, "../../deploy/gitops/flux.yaml")}).To(HaveEach(And(
		ContainSubstring("- /metadata/annotations/trueweight.github.io~1gatewayapi-state\n"),
		ContainSubstring("- /metadata/labels/rollouts.argoproj.io~1gatewayapi-canary\n"),
	)))
}

func TestInAClusterAToolsStatusSaysWhatItApplies(t *testing.T) {
	c := newClinic(t)
	options := c.admit(t)
	c.apply(t, strings.ReplaceAll(read(t, "testdata/tools.yaml"), "NS", options.Namespace))
	resets := func(object string) types.GomegaMatcher {
		return And(warning("sync-resets-route", "HTTPRoute case-1/shop"), HaveField("Object", object))
	}
	NewWithT(t).Expect(c.examine(t, c.Client.Config, options).DownTo(doctor.Unchecked).Findings).To(ConsistOf(resets("Application default/shop"), resets("Kustomization default/shop")))
}

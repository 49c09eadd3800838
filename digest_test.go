package trueweight

import (
	"testing"
	"testing/fstest"
)

func TestDigestFollowsOnlyTheCodeThatJudges(t *testing.T) {
	suite, rehearsal := Scope{Provider: "istio-mesh", Cluster: "kind"}, Scope{Provider: "envoy", Cluster: "embedded", Rehearsal: true}
	digest := func(scope Scope, path, content string) string {
		files := fstest.MapFS{"providers/envoy/provider.yaml": {}, "providers/istio/provider.yaml": {}, path: {Data: []byte(content)}}
		return scope.digest(hashFiles(files))
	}
	for path, want := range map[string][2]bool{
		"suites/traffic/judge.go":              {true, true},
		"suites/core.go":                       {true, false},
		"internal/rehearse/plan.go":            {false, true},
		"providers/istio/embedded.go":          {true, false},
		"providers/envoy/embedded.go":          {false, true},
		"providers/envoyproxy/envoy.go":        {true, true},
		"internal/cluster/component.go":        {true, true},
		"internal/cluster/kind/node.go":        {true, false},
		"internal/cluster/embedded/kubelet.go": {false, true},
		"internal/cli/gate.go":                 {false, false},
	} {
		for i, scope := range []Scope{suite, rehearsal} {
			before := digest(scope, path, "package a\n")
			if changes := digest(scope, path, "package b\n") != before; changes != want[i] {
				t.Errorf("editing %s changes the digest of %+v: %t", path, scope, changes)
			}
			if digest(scope, path, "// A comment.\npackage a\n") != before {
				t.Errorf("a comment in %s changes the digest", path)
			}
		}
	}
}

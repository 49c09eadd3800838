package framework

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAToolsWriteIsToldFromThePlugins(t *testing.T) {
	version := func(second int64, fields string) *metav1.ObjectMeta {
		return &metav1.ObjectMeta{ManagedFields: []metav1.ManagedFieldsEntry{
			{Manager: "tool", Time: new(metav1.NewTime(time.Unix(second, 0))), FieldsV1: metav1.NewFieldsV1(fields)},
		}}
	}
	const rules, labels = `{"f:spec":{"f:rules":{}}}`, `{"f:metadata":{"f:labels":{}}}`
	for name, tc := range map[string]struct {
		before, after *metav1.ObjectMeta
		want          bool
	}{
		"its first apply":                  {&metav1.ObjectMeta{}, version(1, labels), true},
		"a later apply":                    {version(1, rules), version(2, rules), true},
		"a reset within the same second":   {version(1, labels), version(1, rules), true},
		"the plugin takes the rules":       {version(1, rules), version(1, labels), false},
		"the plugin takes all that it had": {version(1, rules), &metav1.ObjectMeta{}, false},
		"a change of status":               {version(1, rules), version(1, rules), false},
	} {
		if got := wrote("tool", tc.before, tc.after); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

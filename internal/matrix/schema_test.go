package matrix

import (
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"
)

func schema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	s, err := jsonschema.NewCompiler().Compile("../../matrix.schema.json")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return s
}

func TestSchemaHasTheKeysOfTheTypes(t *testing.T) {
	g := NewWithT(t)
	var compare func(s *jsonschema.Schema, t reflect.Type)
	compare = func(s *jsonschema.Schema, t reflect.Type) {
		switch {
		case t.Kind() == reflect.Pointer:
			compare(s, t.Elem())
		case s.Ref != nil:
			compare(s.Ref, t)
		case t.Kind() == reflect.Slice:
			compare(s.Items2020, t.Elem())
		case t.Kind() == reflect.Struct:
			g.Expect(slices.Collect(maps.Keys(s.Properties))).To(ConsistOf(keysOf(t)), "keys of %s", t)
			g.Expect(s.AdditionalProperties).To(BeFalse(), "other keys of %s", t)
			for i, key := range keysOf(t) {
				compare(s.Properties[key], t.Field(i).Type)
			}
		}
	}
	s := schema(t)
	compare(s, reflect.TypeFor[Matrix]())
	g.Expect(s.Properties["knownIssues"].Items2020.Ref.Properties["check"].Not.Enum.Values).To(ConsistOf(harnessChecks))
	g.Expect(s.Properties["setAside"].Items2020.Ref.Properties["attempt"].Pattern.String()).To(Equal(attemptPattern.String()))
	g.Expect(s.Properties["etcd"].Ref.Pattern.String()).To(Equal(versionPattern.String()))
}

func TestSchemaAgreesWithTheParser(t *testing.T) {
	g := NewWithT(t)
	s := schema(t)
	validate := func(text string) error {
		var value any
		g.Expect(yaml.Unmarshal([]byte(text), &value)).To(Succeed())
		return s.Validate(value)
	}
	own, err := os.ReadFile("../../matrix.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(validate(string(own))).To(Succeed())
	text := fixtureText(t)
	g.Expect(validate(text)).To(Succeed())
	g.Expect(validate(strings.Replace(text, ", expires: 2027-01-31", "", 1))).NotTo(Succeed())
}

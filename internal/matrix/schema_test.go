package matrix

import (
	"encoding/json"
	"flag"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	generate "github.com/invopop/jsonschema"
	. "github.com/onsi/gomega"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"github.com/trueweight/trueweight/providers"
)

func schema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	s, err := jsonschema.NewCompiler().Compile("../../matrix.schema.json")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return s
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

var update = flag.Bool("update", false, "write matrix.schema.json anew")

// generateSchema takes keys and descriptions from the types. It adds what YAML allows beyond them.
func generateSchema(t *testing.T) []byte {
	const module = "github.com/trueweight/trueweight"
	g, reflector := NewWithT(t), generate.Reflector{FieldNameTag: "yaml", RequiredFromJSONSchemaTags: true, Anonymous: true, ExpandedStruct: true}
	for _, dir := range []string{"internal/matrix", "providers", "suites/outcome"} {
		g.Expect(reflector.AddGoComments(module, dir)).To(Succeed())
	}
	root := reflector.Reflect(Matrix{})
	for _, object := range append(slices.Collect(maps.Values(root.Definitions)), root) {
		for property := object.Properties.Oldest(); property != nil; property = property.Next() {
			loosen(property.Key, property.Value)
		}
	}
	loosen("values", root.Definitions["ValuesFiles"])
	data, err := json.MarshalIndent(root, "", " ")
	g.Expect(err).NotTo(HaveOccurred())
	return append(data, '\n')
}

func loosen(key string, s *generate.Schema) {
	also := func(s *generate.Schema, other string) {
		s.Extras, s.Type = map[string]any{"type": []string{s.Type, other}}, ""
	}
	isVersion := slices.Contains([]string{"version", "etcd", "gatewayAPI", "kubernetes", "rollouts", "min", "max"}, key)
	switch {
	case key == "channel":
		s.Enum = []any{providers.Standard, providers.Experimental}
	case key == "programs":
		also(s.AdditionalProperties, "number")
	case s.Type == "string" && isVersion:
		also(s, "number")
	case s.Type == "array" && key == "values":
		also(s, "string")
	case s.Type == "array":
		if also(s, "null"); s.Items.Type == "string" && isVersion {
			also(s.Items, "number")
		}
	}
}

func TestSchemaIsThatOfTheTypes(t *testing.T) {
	t.Chdir("../..")
	g, generated := NewWithT(t), generateSchema(t)
	if *update {
		g.Expect(os.WriteFile("matrix.schema.json", generated, 0o644)).To(Succeed())
	}
	g.Expect(os.ReadFile("matrix.schema.json")).To(MatchJSON(generated), "run: go test ./internal/matrix -update")
}

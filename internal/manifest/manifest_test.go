package manifest_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/trueweight/trueweight/internal/manifest"
)

const (
	service = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {ports: [{port: 80}]}\n"
	route   = "apiVersion: gateway.networking.k8s.io/v1beta1\nkind: HTTPRoute\nmetadata: {name: web, namespace: edge}\n"
	both    = service + "---\n" + route

	serviceJSON = `{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": {"ports": [{"port": 80}]}}`
	routeJSON   = `{"apiVersion": "gateway.networking.k8s.io\/v1", "kind": "HTTPRoute", "metadata": {"name": "web", "namespace": "edge"}, "x": "\ud83d\ude00"}`
	list        = "apiVersion: v1\nkind: List\nitems:\n"
)

func read(text string) (manifest.Objects, error) {
	return manifest.Read([]string{"-"}, strings.NewReader(text), "shop")
}

func describe(objects manifest.Objects) (lines []string) {
	for _, o := range objects {
		lines = append(lines, o.Source+" "+o.String())
	}
	return lines
}

func item(text string) string {
	return "- " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  ") + "\n"
}

func TestEveryWayToWriteTheSameObjects(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(both)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for name, tc := range map[string]struct{ text, service, route string }{
		"plain":                      {both, "1", "6"},
		"CRLF":                       {strings.ReplaceAll(both, "\n", "\r\n"), "1", "6"},
		"byte order mark":            {"\ufeff" + both, "1", "6"},
		"UTF-16":                     {wide, "1", "6"},
		"directive":                  {"%YAML 1.1\n---\n" + both + "...\n", "3", "8"},
		"Helm's":                     {"Pulled: chart:1\n---\n# Source: a.yaml\n---\n\n--- # b\n" + both + "---", "7", "12"},
		"List":                       {"apiVersion: v1\nkind: List\nitems:\n" + item(service) + item(route), "4", "8"},
		"no objects too":             {"replicas: 3\n---\n- op: remove\n---\nkind: List\napiVersion: v1\nitems: []\n---\n" + both, "9", "14"},
		"a repeat":                   {both + "---\n" + service, "1", "6"},
		"a repeated key":             {strings.Replace(both, "port: 80", "port: 1, port: 80", 1), "1", "6"},
		"JSON array":                 {"[" + serviceJSON + ",\n\t" + routeJSON + "]", "1", "2"},
		"JSON Lines":                 {serviceJSON + "\r\n\r\n" + routeJSON + "\r\n", "1", "3"},
		"appended dumps":             {"{\"items\": [\n" + serviceJSON + "\n], \"kind\": \"List\"}{\"kind\": \"List\", \"items\":\n[" + routeJSON + "]}", "2", "4"},
		"JSON, then YAML":            {serviceJSON + "\n" + route, "1", "2"},
		"JSON under a comment":       {"# both\n" + serviceJSON + "\n--- " + routeJSON, "2", "3"},
		"flow style":                 {strings.ReplaceAll(serviceJSON, `"`, "") + "\n---\n" + route, "1", "3"},
		"joined on Windows":          {"\ufeff" + service + "---\n\ufeff# edge\n" + route, "1", "7"},
		"kubectl's List":             {"apiVersion: v1\nitems:\n" + item(service) + "# edge\n\n" + item(route) + "kind: List\n", "3", "9"},
		"indented List":              {list + strings.ReplaceAll("\n"+item(service)+item(route), "\n", "\r\n  "), "5", "9"},
		"List with aliases":          {list + item(strings.Replace(service, "web", "&n web", 1)) + item(strings.Replace(route, "web", "*n", 1)), "4", "8"},
		"List with a dash in a text": {list + item(service) + "  x: 'a\n- b'\n" + item(route), "4", "10"},
		"ServiceList":                {strings.Replace(list, "List", "ServiceList", 1) + item(service[strings.Index(service, "meta"):]) + "---\n" + route, "4", "7"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			objects, err := read(tc.text)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(describe(objects)).To(Equal([]string{"stdin:" + tc.service + " Service shop/web", "stdin:" + tc.route + " HTTPRoute edge/web"}))
			g.Expect(objects.Of(manifest.GatewayAPI("HTTPRoute"))).To(HaveLen(1))
			g.Expect(objects.Of(manifest.Service)).To(HaveExactElements(
				WithTransform(manifest.Decode[corev1.Service], HaveField("Spec.Ports", Equal([]corev1.ServicePort{{Port: 80}})))))
		})
	}
}

func TestBadInputIsNamedWithItsPlace(t *testing.T) {
	for name, tc := range map[string]struct{ text, want string }{
		"nothing":            {"# nothing\n", "found no Kubernetes object in -"},
		"a tab":              {both + "spec:\n\trules: []\n", "stdin:10: not valid YAML"},
		"a template":         {both + "spec: {{ .Values.spec }}\n", "helm template"},
		"no separator":       {service + route, "stdin:6: a second kind"},
		"a failed command":   {"Error: chart not found\n", "found no Kubernetes object in -"},
		"appended YAML":      {list + item(service) + list + item(route), "stdin:9: a second kind"},
		"a tab in a List":    {list + item(service) + item(route) + "  spec:\n  \trules: []\n", "stdin:12: not valid YAML"},
		"truncated JSON":     {serviceJSON + "\n" + routeJSON[:80], "stdin:2: not valid JSON"},
		"text after the end": {service + "...\n" + route, "more follows the end"},
		"uneven indentation": {"  a: 1\n" + service, "more follows the end"},
		"an alias of itself": {service + "x: &x [*x]\n", "contains itself"},
		"carriage return":    {strings.ReplaceAll(both, "\n", "\r"), "LF or CRLF"},
		"no apiVersion":      {both + "---\nkind: Rollout\nmetadata: {name: a}\n", "stdin:10: an object needs both"},
		"no name":            {strings.Replace(service, "name:", "nome:", 1), "stdin:1: this Service needs a string in metadata.name"},
		"two definitions":    {both + "---\n" + strings.Replace(service, "80", "81", 1), "stdin:10: Service shop/web: stdin:1 defines it differently"},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(read(tc.text)).Error().To(MatchError(ContainSubstring(tc.want)))
		})
	}
}

// kubectl's decoder is the judge of what a text means.
func FuzzValuesAreKubectls(f *testing.F) {
	seeds := []string{
		both, serviceJSON + routeJSON, serviceJSON + "\n---\n" + route, list + item(service) + item(route) + "  x: |+\n    - a\n\n# b\nmetadata: {}\n",
		service + "x: [yes, off, 010, 0x10, 1e3, 1.0, 1_000, ~, 2024-01-02, 12345678901234567890, {1: a, y: b}]\n",
		service + "a: &a {b: 1, c: 2}\nd: {<<: *a, b: 3, c: 4, c: 5}\n", service + "x: |\n  no end of line",
	}
	for _, text := range seeds {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var want []map[string]any
		for decoder := yaml.NewYAMLOrJSONDecoder(unicode.UTF8BOM.NewDecoder().Reader(strings.NewReader(text)), 4096); ; {
			var raw runtime.RawExtension
			if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.Skip(err)
			}
			switch o, _, _ := unstructured.UnstructuredJSONScheme.Decode(raw.Raw, nil, nil); o := o.(type) {
			case *unstructured.Unstructured:
				want = append(want, o.Object)
			case *unstructured.UnstructuredList:
				for _, item := range o.Items {
					want = append(want, item.Object)
				}
			default:
				t.Skip("no object")
			}
		}
		objects, err := read(text)
		if err != nil {
			NewWithT(t).Expect(seeds).NotTo(ContainElement(text), err.Error())
		}
		for _, o := range objects {
			// Read gives a namespace.
			NewWithT(t).Expect(want).To(ContainElement(WithTransform(func(fields map[string]any) map[string]any {
				(&unstructured.Unstructured{Object: fields}).SetNamespace(o.GetNamespace())
				return fields
			}, Equal(o.Object))))
		}
	})
}

func TestDuplicateKeys(t *testing.T) {
	for name, tc := range map[string]struct {
		text string
		want []string
	}{
		"YAML":                       {both + "spec:\n  rules:\n  - name: a\n    'name': b\nspec: {}\n", []string{"stdin:12 HTTPRoute edge/web spec.rules[0].name", "stdin:13 HTTPRoute edge/web spec"}},
		"in a List":                  {list + item(route) + item(service+"spec: {}"), []string{"stdin:11 Service shop/web spec"}},
		"JSON":                       {routeJSON + "\n" + strings.Replace(serviceJSON, "80", `80, "port": 81`, 1), []string{"stdin:2 Service shop/web spec.ports[0].port"}},
		"a merge that is overridden": {service + "a: &a {b: 1}\nc: {<<: *a, b: 2}\n", nil},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			input, err := manifest.Load([]string{"-"}, strings.NewReader(tc.text), "shop")
			g.Expect(err).NotTo(HaveOccurred())
			var got []string
			for _, key := range input.Duplicates {
				got = append(got, fmt.Sprint(key.Source, " ", key.Object, " ", key.Path))
			}
			g.Expect(got).To(Equal(tc.want))
		})
	}
}

func TestWhatIsSkippedIsNamed(t *testing.T) {
	g := NewWithT(t)
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"a.yaml": service + "---\nKind: Rollout\n", "b.yaml": "apiVersion: v1\nkind: ConfigMap\n", "empty.yaml": "",
		"playbook.yml": "hosts: {{ all }}: x\n", "tsconfig.json": "{\n// strict\n\"a\": 1,,}", "values.yaml": "items:\n- a\n",
	} {
		g.Expect(os.WriteFile(name, []byte(text), 0o600)).To(Succeed())
	}
	g.Expect(os.Symlink("gone", "out")).To(Succeed())
	input, err := manifest.Load([]string{"."}, nil, "")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(describe(input.Objects)).To(Equal([]string{"a.yaml:1 Service default/web"}))
	var sources []string
	for _, skipped := range input.Skipped {
		sources = append(sources, skipped.Source)
	}
	g.Expect(sources).To(ConsistOf("a.yaml:6", "b.yaml:1", "empty.yaml:1", "out:1", "playbook.yml:1", "tsconfig.json:1", "values.yaml:1"))

	g.Expect(manifest.Read([]string{"a.yaml", "-"}, strings.NewReader(""), "")).Error().To(MatchError(ContainSubstring("no Kubernetes object in -")))
	g.Expect(manifest.Read([]string{"a.yaml", "playbook.yml"}, nil, "")).Error().To(MatchError(HavePrefix("playbook.yml:1: not valid YAML")))
	g.Expect(os.WriteFile("broken.yaml", []byte(route+"\tspec: {}\n"), 0o600)).To(Succeed())
	g.Expect(manifest.Read([]string{"."}, nil, "")).Error().To(MatchError(HavePrefix("broken.yaml:")))
}

func TestDecodeNamesTheField(t *testing.T) {
	g := NewWithT(t)
	objects, err := read(strings.Replace(service, "80", "http", 1))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(manifest.Decode[corev1.Service](objects[0])).Error().To(MatchError(MatchRegexp(`^stdin:1: Service shop/web: .*spec\.ports\.port`)))
}

func TestFolders(t *testing.T) {
	g := NewWithT(t)
	t.Chdir(t.TempDir())
	write := func(path, text string) {
		g.Expect(os.MkdirAll(filepath.Dir(path), 0o755)).To(Succeed())
		g.Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	}
	write("apps/a.yaml", service)
	write("apps/edge/b.YML", route+"---\napiVersion: gateway.networking.k8s.io/v1\nkind: GatewayClass\nmetadata: {name: public}\n")
	write("apps/README.md", "a: b: c")
	write("apps/.github/ci.yaml", "a: b: c")
	g.Expect(os.Symlink("apps", "link")).To(Succeed())
	objects, err := manifest.Read([]string{"link", "apps/a.yaml"}, nil, "")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(describe(objects)).To(Equal([]string{
		"link/a.yaml:1 Service default/web", "link/edge/b.YML:1 HTTPRoute edge/web", "link/edge/b.YML:5 GatewayClass public",
	}))

	write("shared/c.yaml", strings.Replace(service, "web", "linked", 1))
	g.Expect(errors.Join(os.Symlink("../shared", "apps/more"), os.Symlink("../apps", "shared/loop"))).To(Succeed())
	objects, err = manifest.Read([]string{"apps"}, nil, "")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(describe(objects)).To(And(HaveLen(4), ContainElement("apps/more/c.yaml:1 Service default/linked")))

	write("apps/edge/kustomization.yaml", "namePrefix: prod-\n")
	g.Expect(manifest.Read([]string{"."}, nil, "")).Error().To(MatchError(MatchRegexp("^apps/edge/kustomization.yaml: .*kustomize build")))
	g.Expect(manifest.Read([]string{"gone"}, nil, "")).Error().To(MatchError(os.ErrNotExist))
}

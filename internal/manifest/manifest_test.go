package manifest_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"

	"github.com/trueweight/trueweight/internal/manifest"
)

const (
	service = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {ports: [{port: 80}]}\n"
	route   = "apiVersion: gateway.networking.k8s.io/v1beta1\nkind: HTTPRoute\nmetadata: {name: web, namespace: edge}\n"
	both    = service + "---\n" + route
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
		"plain":           {both, "1", "6"},
		"CRLF":            {strings.ReplaceAll(both, "\n", "\r\n"), "1", "6"},
		"byte order mark": {"\ufeff" + both, "1", "6"},
		"UTF-16":          {wide, "1", "6"},
		"directive":       {"%YAML 1.1\n---\n" + both + "...\n", "3", "8"},
		"Helm's":          {"Pulled: chart:1\n---\n# Source: a.yaml\n---\n\n--- # b\n" + both + "---", "7", "12"},
		"List":            {"apiVersion: v1\nkind: List\nitems:\n" + item(service) + item(route), "4", "8"},
		"no objects too":  {"replicas: 3\n---\n- op: remove\n---\nkind: List\napiVersion: v1\nitems: []\n---\n" + both, "9", "14"},
		"a repeat":        {both + "---\n" + service, "1", "6"},
		"a repeated key":  {strings.Replace(both, "port: 80", "port: 1, port: 80", 1), "1", "6"},
		"JSON": {`[{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": {"ports": [{"port": 80}]}},` + "\n\t" +
			`{"apiVersion": "gateway.networking.k8s.io/v1", "kind": "HTTPRoute", "metadata": {"name": "web", "namespace": "edge"}}]`, "1", "2"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			objects, err := read(tc.text)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(describe(objects)).To(Equal([]string{"stdin:" + tc.service + " Service shop/web", "stdin:" + tc.route + " HTTPRoute edge/web"}))
			g.Expect(objects.Of(manifest.GatewayAPI("HTTPRoute"))).To(HaveLen(1))
			services, err := manifest.All[corev1.Service](objects, manifest.Service)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(services).To(HaveExactElements(HaveField("Spec.Ports", Equal([]corev1.ServicePort{{Port: 80}}))))
		})
	}
}

func TestBadInputIsNamedWithItsPlace(t *testing.T) {
	bomb := "a: &a [x, x, x, x, x, x, x, x, x]\n"
	for c := 'b'; c < 'm'; c++ {
		bomb += string(c) + ": &" + string(c) + " [" + strings.Repeat("*"+string(c-1)+", ", 9) + "]\n"
	}
	for name, tc := range map[string]struct{ text, want string }{
		"nothing":         {"# nothing\n", "found no Kubernetes object in -"},
		"a tab":           {both + "spec:\n\trules: []\n", "stdin:10: not valid YAML"},
		"a template":      {both + "spec: {{ .Values.spec }}\n", "helm template"},
		"no separator":    {service + route, "stdin:6: a second kind"},
		"a JSON stream":   {`{"a": 1}` + "\n" + `{"b": 2}`, "not valid YAML"},
		"carriage return": {strings.ReplaceAll(both, "\n", "\r"), "LF or CRLF"},
		"no apiVersion":   {both + "---\nkind: Rollout\nmetadata: {name: a}\n", "stdin:10: an object needs both"},
		"no name":         {strings.Replace(service, "name:", "nome:", 1), "stdin:1: this Service needs a string in metadata.name"},
		"two definitions": {both + "---\n" + strings.Replace(service, "80", "81", 1), "stdin:10: Service shop/web: stdin:1 defines it differently"},
		"aliases":         {bomb, "excessive aliasing"},
		"too much":        {strings.Repeat("#", manifest.LimitMiB<<20+1), "limit of 64 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(read(tc.text)).Error().To(MatchError(ContainSubstring(tc.want)))
		})
	}
}

func TestDecodeNamesTheField(t *testing.T) {
	g := NewWithT(t)
	objects, err := read(strings.Replace(service, "80", "http", 1))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(manifest.All[corev1.Service](objects, manifest.Service)).Error().To(MatchError(MatchRegexp(`^stdin:1: Service shop/web: .*spec\.ports\.port`)))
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

package kind

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"helm.sh/helm/v4/pkg/chart/common"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/trueweight/trueweight/internal/fixtures"
	"github.com/trueweight/trueweight/providers"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sample(name, version string) *chartv2.Chart {
	const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: "
	return &chartv2.Chart{
		Metadata: &chartv2.Metadata{APIVersion: "v2", Name: name, Version: version},
		Files:    []*common.File{{Name: "crds/crd.yaml", Data: []byte("kind: CustomResourceDefinition\n")}},
		Templates: []*common.File{
			{Name: "templates/main.yaml", Data: []byte(configMap + "{{ .Release.Name }}-{{ .Values.colour }}-{{ .Chart.Version }}\n")},
			{Name: "templates/hook.yaml", Data: []byte(configMap + "hook\n  annotations: {helm.sh/hook: pre-install}\n")},
			{Name: "templates/test.yaml", Data: []byte(configMap + "self-test\n  annotations: {helm.sh/hook: test}\n")},
		},
	}
}

// repositories serves the same charts as a folder, over HTTP and from a registry. The first download of each fails.
func repositories(t *testing.T) (dir string, all []string) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	dir = t.TempDir()
	registry, err := fixtures.StartRegistry(t.Context(), "127.0.0.1:0", dir, io.Discard)
	must(t, err)
	t.Cleanup(registry.Close)
	for _, chart := range []*chartv2.Chart{
		sample("gateway", "1.9.0"), sample("gateway", "v1.10.0"), sample("gateway", "2.0.0-rc.1"), sample("gateway-crds", "3.0.0"),
	} {
		must(t, registry.AddChart(chart))
	}
	return dir, []string{dir, "http://" + registry.Address + "/", "oci://" + registry.Address + "/charts"}
}

func TestFetchFromEveryKindOfRepository(t *testing.T) {
	_, all := repositories(t)
	for _, location := range all {
		for asked, want := range map[string]string{"": "v1.10.0", "1.9.0": "1.9.0", "2.0.0-rc.1": "2.0.0-rc.1"} {
			chart, err := fetchChart(t.Context(), providers.Chart{Repo: location, Name: "gateway", Version: asked})
			must(t, err)
			manifest, err := helmRelease{Name: "r", Namespace: "n", Chart: chart, Values: "colour: red"}.Render(t.Context(), "v1.34.3")
			must(t, err)
			if chart.Version != want || len(chart.SHA256) != 64 || !strings.Contains(manifest, "r-red-"+want) {
				t.Errorf("%s, version %q: got %+v, which renders %s; want %s", location, asked, chart, manifest, want)
			}
		}
		for _, missing := range []providers.Chart{{Name: "gateway", Version: "1.9.1"}, {Name: "other", Version: "1.9.0"}, {Name: "other"}} {
			missing.Repo = location
			if _, err := fetchChart(t.Context(), missing); err == nil || !strings.Contains(err.Error(), missing.Name) || !strings.Contains(err.Error(), location) {
				t.Errorf("%+v gave %v", missing, err)
			}
		}
	}
}

func TestFetchRefusesAnotherChartUnderTheSameName(t *testing.T) {
	dir, all := repositories(t)
	must(t, os.Rename(filepath.Join(dir, "gateway-crds-3.0.0.tgz"), filepath.Join(dir, "gateway-1.9.0.tgz")))
	for location, want := range map[string]string{dir: "holds the chart gateway-crds", all[1]: "the index says"} {
		if _, err := fetchChart(t.Context(), providers.Chart{Repo: location, Name: "gateway", Version: "1.9.0"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %s", location, err, want)
		}
	}
}

func TestRenderHoldsWhatInstallCreates(t *testing.T) {
	dir := t.TempDir()
	must(t, chartutil.SaveDir(sample("gateway", "1.0.0"), dir))
	must(t, os.Rename(filepath.Join(dir, "gateway"), filepath.Join(dir, "gateway-1.0.0")))
	chart, err := fetchChart(t.Context(), providers.Chart{Repo: dir, Name: "gateway"})
	must(t, err)
	for _, skip := range []bool{false, true} {
		manifest, err := helmRelease{Name: "r", Namespace: "n", Chart: chart, SkipCRDs: skip}.Render(t.Context(), "v1.34.3")
		must(t, err)
		for text, want := range map[string]bool{"name: hook": true, "self-test": false, "CustomResourceDefinition": !skip} {
			if strings.Contains(manifest, text) != want {
				t.Errorf("SkipCRDs %t: want %q present to be %t in\n%s", skip, text, want, manifest)
			}
		}
	}
}

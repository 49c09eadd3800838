package kind

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/trueweight/trueweight/internal/matrix"
)

func TestAUsersValuesLieOverOurs(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	cell := listedCells(t)[0]
	chart := filepath.Join(dir, "traefik-"+cell.Release.Charts[0].Version)
	g.Expect(os.MkdirAll(filepath.Join(chart, "templates"), 0o755)).To(Succeed())
	for name, text := range map[string]string{
		"Chart.yaml": "{apiVersion: v2, name: traefik, version: 1.0.0}",
		"templates/a.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {probe: "{{ .Values.readinessProbe.periodSeconds }} ` +
			`{{ required "no threshold" .Values.readinessProbe.failureThreshold }}"}}`,
	} {
		g.Expect(os.WriteFile(filepath.Join(chart, name), []byte(text), 0o600)).To(Succeed())
	}
	c := clusterOf(t, cell, dir)
	c.Values = []matrix.Values{
		{Chart: "traefik", Text: "readinessProbe: {periodSeconds: 5}"},
		{Chart: "traefik", Text: "\ufeff---\r\nreadinessProbe:\r\n  periodSeconds: 7\r\n"},
		{Chart: "argo-rollouts", Text: "readinessProbe: {periodSeconds: 9}"},
	}
	releases, err := c.fetchCharts(t.Context(), c.components[0])
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(releases[0].Render(t.Context(), cell.Kubernetes.Version)).To(ContainSubstring(`"7 10"`))

	c.Values = []matrix.Values{{Chart: "traefik", File: "mine.yaml", Text: "readinessProbe: {failureThreshold: null}"}}
	g.Expect(c.fetchCharts(t.Context(), c.components[0])).Error().To(MatchError(MatchRegexp(`values of mine.yaml: .*no threshold`)))
}

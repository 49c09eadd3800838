package cluster

import (
	_ "embed"
	"fmt"
	"runtime"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/trueweight/trueweight"
	"github.com/trueweight/trueweight/providers"
)

var (
	//go:embed scrape-pods.yaml
	scrapePods string
	//go:embed scrape-proxy.yaml
	scrapeProxy string
)

func prometheus(at place) addOn {
	const name, port = "prometheus", 17300
	version := at.pins[name]
	release := "https://github.com/prometheus/prometheus/releases/download/" + version
	folder := fmt.Sprintf("prometheus-%s.linux-%s", strings.TrimPrefix(version, "v"), runtime.GOARCH)
	job, template := scrapeJob(at)
	return addOn{namespace: "monitoring", port: port, config: "global: {scrape_interval: 1s}\nscrape_configs:\n" + job, analysisTemplate: template, servers: []server{{
		name: name, image: "quay.io/prometheus/prometheus:" + version, readyPort: port, readyPath: readyPath,
		args: []string{"--config.file=" + at.configFile, "--storage.tsdb.path=" + at.dir + "/data", "--web.listen-address=" + at.listen(port), "--log.level=warn"},
		program: providers.Program{Name: name, Version: version, VersionArgs: []string{"--version"}, Sources: []providers.Source{
			providers.Conda{Package: name, Version: version, Binary: name},
			providers.Download{URL: release + "/" + folder + ".tar.gz", Checksums: release + "/sha256sums.txt", Member: folder + "/prometheus"},
		}},
	}}}
}

// scrapeJob scrapes either the gateway or the Pods, so that a template which reads the wrong one finds no data.
func scrapeJob(at place) (job, analysisTemplate string) {
	var metrics providers.Metrics
	if metered, ok := at.gateway.(providers.Metered); ok {
		metrics = metered.Metrics()
	}
	host, path, _ := strings.Cut(strings.TrimPrefix(metrics.URL, "http://"), "/")
	switch proxy := at.gateway.Helm().Proxy; {
	case metrics.URL == "" || at.inPod() && metrics.PodPort == 0:
		return fmt.Sprintf(scrapePods, at.Kubeconfig), trueweight.DeployFile("analysis.yaml")
	case at.inPod():
		return fmt.Sprintf(scrapeProxy, "/"+path, proxy.Namespace, labels.Set(proxy.Labels), metrics.PodPort), metrics.AnalysisTemplate
	}
	return fmt.Sprintf("- {job_name: gateway, metrics_path: %q, static_configs: [{targets: [%q]}]}", "/"+path, host), metrics.AnalysisTemplate
}

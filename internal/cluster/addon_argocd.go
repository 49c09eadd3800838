package cluster

import (
	_ "embed"
	"fmt"
	"runtime"

	"github.com/trueweight/trueweight/providers"
)

//go:embed argocd.yaml
var argoCDSettings string

func argoCD(at place) addOn {
	const namespace, gitPort, redisPort, repoPort, repoMetricsPort, metricsPort = "argocd", 17100, 17101, 17102, 17103, 17104
	version, redisVersion := at.pins["argocd"], at.pins["redis-server"]
	image, release := "quay.io/argoproj/argocd:"+version, "https://github.com/argoproj/argo-cd/releases/download/"+version
	// One binary is both the command line and each of the servers.
	argocd := providers.Program{Name: "argocd", Version: version, VersionArgs: []string{"version", "--client"}, Sources: []providers.Source{
		providers.Conda{Package: "argocd-cli", Version: version, Binary: "argocd"},
		providers.Download{URL: release + "/argocd-linux-" + runtime.GOARCH, Checksums: release + "/cli_checksums.txt"},
	}}
	redis := providers.Program{Name: "redis-server", Version: redisVersion, VersionArgs: []string{"--version"}, Sources: []providers.Source{
		providers.Conda{Package: "redis-server", Version: redisVersion, Binary: "redis-server"},
	}}
	part := func(name string, metricsPort int32, args ...string) server {
		return server{
			name: name, program: argocd, image: image, readyPort: metricsPort, readyPath: "/healthz",
			// The third makes the destination "in cluster" use KUBECONFIG.
			env:  []string{"ARGOCD_BINARY_NAME=argocd-" + name, "ARGOCD_GPG_ENABLED=false", fmt.Sprint("ARGOCD_FAKE_IN_CLUSTER=", !at.inPod())},
			args: append(args, fmt.Sprint("--metrics-port=", metricsPort), "--redis="+Loopback(redisPort), "--loglevel=warn"),
		}
	}
	return addOn{
		namespace: namespace, manifests: argoCDSettings, port: gitPort,
		crds: []Bundle{bundleOf("argocd-crds", "github.com/argoproj/argo-cd/v3", version, "manifests/crds", "*.yaml")},
		servers: []server{
			{name: "redis", program: redis, image: "docker.io/library/redis:" + redisVersion, args: []string{"--bind", "127.0.0.1", "--port", fmt.Sprint(redisPort), "--save", ""}},
			part("repo-server", repoMetricsPort, "--disable-tls", fmt.Sprint("--port=", repoPort)),
			part("application-controller", metricsPort, "--namespace="+namespace, "--repo-server="+Loopback(repoPort), "--repo-server-plaintext",
				// By default it backs off for minutes, and a spec would pass only because Argo CD was waiting.
				"--self-heal-timeout-seconds=1", "--self-heal-backoff-timeout-seconds=0"),
			at.gitServer(image, gitPort),
		},
	}
}

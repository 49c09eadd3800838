package systems

import (
	_ "embed"
	"fmt"
	"runtime"

	"github.com/trueweight/trueweight/providers"
)

//go:embed argocd.yaml
var argoCDSettings string

func argoCD(versions pins) System {
	const namespace, gitPort, redisPort, repoPort, repoMetricsPort, metricsPort = "argocd", 17100, 17101, 17102, 17103, 17104
	version, redisVersion := versions["argocd"], versions["redis-server"]
	release := "https://github.com/argoproj/argo-cd/releases/download/" + version
	// One binary is both the command line and each of the servers.
	argocd := Program{PodImage: "quay.io/argoproj/argocd:" + version, Program: providers.Program{
		Name: "argocd", Version: version, VersionArgs: []string{"version", "--client"}, Sources: []providers.Source{
			providers.Conda{Package: "argocd-cli", Version: version, Binary: "argocd"},
			providers.Download{URL: release + "/argocd-linux-" + runtime.GOARCH, Checksums: release + "/cli_checksums.txt"},
		},
	}}
	redis := Program{PodImage: "docker.io/library/redis:" + redisVersion, Program: providers.Program{
		Name: "redis-server", Version: redisVersion, VersionArgs: []string{"--version"}, Sources: []providers.Source{
			providers.Conda{Package: "redis-server", Version: redisVersion, Binary: "redis-server"},
		},
	}}
	plan := func(site Site) (Plan, error) {
		server := func(name string, metricsPort int, args ...string) Server {
			return Server{
				Name: name, Program: argocd, ReadyPort: metricsPort, ReadyPath: "/healthz",
				// The third makes the destination "in cluster" use KUBECONFIG.
				Env:  []string{"ARGOCD_BINARY_NAME=" + name, "ARGOCD_GPG_ENABLED=false", fmt.Sprint("ARGOCD_FAKE_IN_CLUSTER=", !site.inPod())},
				Args: append(args, fmt.Sprint("--metrics-port=", metricsPort), "--redis="+Loopback(redisPort), "--loglevel=warn"),
			}
		}
		return Plan{Servers: []Server{
			{Name: redis.Name, Program: redis, Args: []string{"--bind", "127.0.0.1", "--port", fmt.Sprint(redisPort), "--save", ""}},
			server("argocd-repo-server", repoMetricsPort, "--disable-tls", fmt.Sprint("--port=", repoPort)),
			server("argocd-application-controller", metricsPort, "--namespace="+namespace, "--repo-server="+Loopback(repoPort), "--repo-server-plaintext",
				// By default it backs off for minutes, and a spec would pass only because Argo CD was waiting.
				"--self-heal-timeout-seconds=1", "--self-heal-backoff-timeout-seconds=0"),
		}}, nil
	}
	return System{
		Namespace: namespace, Programs: []Program{argocd, redis}, Settings: argoCDSettings, Port: gitPort, GitImage: argocd.PodImage, Plan: plan,
		CRDs: []providers.Program{crdsOf(argocd.Name, "github.com/argoproj/argo-cd/v3", version, "manifests/crds")},
	}
}

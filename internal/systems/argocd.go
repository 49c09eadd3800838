package systems

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"runtime"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/framework/target"
)

const (
	argoCDProgram = "argocd"
	redisProgram  = "redis-server"
)

//go:embed argocd.yaml
var argoCDSettings string

func argoCD(versions pins) System {
	version, redis := versions[argoCDProgram], versions[redisProgram]
	release := "https://github.com/argoproj/argo-cd/releases/download/" + version
	return System{Start: startArgoCD, Programs: []providers.Program{
		// One binary is both the command line and each of the servers.
		{Name: argoCDProgram, Version: version, VersionArgs: []string{"version", "--client"}, Sources: []providers.Source{
			providers.Conda{Package: "argocd-cli", Version: version, Binary: argoCDProgram},
			providers.Download{URL: release + "/argocd-linux-" + runtime.GOARCH, Checksums: release + "/cli_checksums.txt"},
		}},
		crdsOf(argoCDProgram, "github.com/argoproj/argo-cd/v3", version, "manifests/crds"),
		{Name: redisProgram, Version: redis, VersionArgs: []string{"--version"}, Sources: []providers.Source{
			providers.Conda{Package: redisProgram, Version: redis, Binary: redisProgram},
		}},
	}}
}

func startArgoCD(ctx context.Context, host *providers.Host, _ providers.Provider) (target.Access, error) {
	const gitPort, redisPort, repoPort, repoMetricsPort, metricsPort = 17100, 17101, 17102, 17103, 17104
	if err := host.ApplyCRDs(ctx, argoCDProgram+crdsSuffix, "*-crd.yaml"); err != nil {
		return target.Access{}, err
	}
	if err := host.Client.ApplyYAML(ctx, argoCDSettings); err != nil {
		return target.Access{}, err
	}
	run := func(server string, args ...string) error {
		// The third makes the destination "in cluster" use KUBECONFIG.
		env := []string{"ARGOCD_BINARY_NAME=" + server, "ARGOCD_GPG_ENABLED=false", "ARGOCD_FAKE_IN_CLUSTER=true"}
		return host.Run(server, argoCDProgram, env, append(args, "--redis="+loopback(redisPort), "--loglevel=warn")...)
	}
	err := errors.Join(
		host.Run(redisProgram, redisProgram, nil, "--bind", "127.0.0.1", "--port", fmt.Sprint(redisPort), "--save", ""),
		run("argocd-repo-server", "--disable-tls", fmt.Sprint("--port=", repoPort), fmt.Sprint("--metrics-port=", repoMetricsPort)),
		run("argocd-application-controller", "--namespace=argocd", "--repo-server="+loopback(repoPort), "--repo-server-plaintext", fmt.Sprint("--metrics-port=", metricsPort),
			// By default it backs off for minutes, and a spec would pass only because Argo CD was waiting.
			"--self-heal-timeout-seconds=1", "--self-heal-backoff-timeout-seconds=0"),
	)
	if err != nil {
		return target.Access{}, err
	}
	for _, port := range []int{repoMetricsPort, metricsPort} {
		if err := cluster.AwaitHTTP(ctx, "Argo CD", "http://"+loopback(port)+"/healthz", http.StatusOK); err != nil {
			return target.Access{}, err
		}
	}
	return serveGit(host.Dir, gitPort)
}

// loopback gives a system's address. Its ports are 17000 and up, which no other part of the embedded cluster uses.
func loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }

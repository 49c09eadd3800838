package traefik

import (
	"context"
	"fmt"
	"runtime"

	"k8s.io/client-go/util/cert"

	"github.com/trueweight/trueweight/providers"
)

const program = "traefik"

// Programs implements providers.Provider.
func (Provider) Programs(cell providers.Cell) []providers.Program {
	version := cell.Release.Programs[program]
	release := fmt.Sprintf("https://github.com/traefik/traefik/releases/download/v%[1]s/traefik_v%[1]s", version)
	return []providers.Program{{Name: program, Version: version, VersionArgs: []string{"version"}, Sources: []providers.Source{
		providers.Conda{Package: program, Version: version, Binary: program},
		providers.Download{URL: release + "_linux_" + runtime.GOARCH + ".tar.gz", Checksums: release + "_checksums.txt", Member: program},
	}}}
}

// Start implements providers.Provider.
func (Provider) Start(_ context.Context, host *providers.Host) error {
	certificate, err := defaultCertificate(host)
	if err != nil {
		return err
	}
	args := []string{"--providers.kubernetesgateway", "--global.checknewversion=false", "--global.sendanonymoususage=false", "--log.level=INFO"}
	args = append(args, "--providers.file.filename="+certificate, "--providers.file.watch=false")
	switch {
	case !providers.AtLeast(host.Cell.Release.Version, "3.1"):
		args = append(args, "--experimental.kubernetesgateway")
	case host.Cell.Channel == providers.Experimental:
		// On standard CRDs this flag makes Traefik wait for ever, and log nothing.
		args = append(args, "--providers.kubernetesgateway.experimentalchannel")
	}
	for _, l := range providers.Listeners(host.Features) {
		args = append(args, fmt.Sprintf("--entrypoints.%s.address=:%d", l.Name(), l.Port))
	}
	// Its heap is small, so at the default it would spend much of its time collecting garbage.
	return host.Run(providers.ControllerProcess, program, []string{"GOGC=400"}, args...)
}

// defaultCertificate writes a config file that names one. No listener serves it, but without it Traefik makes
// an RSA key at every reload, which on a busy machine holds route changes back for many seconds.
func defaultCertificate(host *providers.Host) (string, error) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return "", fmt.Errorf("make Traefik's default certificate: %w", err)
	}
	config := fmt.Appendf(nil, "tls: {stores: {default: {defaultCertificate: {certFile: %q, keyFile: %q}}}}\n", certificate, key)
	return host.WriteFile("certificate.yaml", config)
}

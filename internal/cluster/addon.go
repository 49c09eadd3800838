package cluster

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/trueweight/trueweight/internal/kube"
	"github.com/trueweight/trueweight/internal/matrix"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/framework/target"
)

const (
	// readyPath responds with 200 on the port of every add-on that is ready.
	readyPath = "/-/ready"
	// Harness is the name of this program, and its path on kind's node and in the container that serves Git.
	Harness   = "/trueweight/trueweight"
	configDir = "/trueweight/config"
	// EntryService leads to a component's Ports on kind.
	EntryService = "trueweight-entry"
)

// addOn is another program of a platform, such as Argo CD, for the specs that need it. Its servers run as processes, or
// as the containers of one pod. Either way they reach each other over loopback.
type addOn struct {
	namespace, manifests string
	crds                 []Bundle
	// port is where specs and other programs reach it. Ports are 17100 and up, which nothing else in a cluster uses.
	port    int32
	servers []server
	// config is the content of the place's configFile.
	config string
	// analysisTemplate is the one that suits what Prometheus scrapes.
	analysisTemplate string
}

// server is one process or container.
type server struct {
	name    string
	program providers.Program
	// image is upstream's, which has the program on its PATH.
	image     string
	env, args []string
	// readyPath, if set, responds with 200 on readyPort once the server is ready.
	readyPort int32
	readyPath string
}

// place is what an add-on is made for.
type place struct {
	Site
	// pins are versions by the name of a program.
	pins map[string]string
	// dir may be written to.
	dir, configFile string
	gateway         providers.Provider
}

// listen returns the address for a port that the kubelet or another pod must reach too.
func (p place) listen(port int32) string {
	if p.inPod() {
		return fmt.Sprint(":", port)
	}
	return Loopback(port)
}

// gitServer serves repositories with this program, in an image that has the git command.
func (p place) gitServer(image string, port int32) server {
	return server{name: "git", program: providers.Program{Name: Harness}, image: image, args: []string{GitCommand, p.listen(port), p.dir}, readyPort: port, readyPath: readyPath}
}

// Loopback returns a port's address on this host.
func Loopback(port int32) string { return fmt.Sprint("127.0.0.1:", port) }

var addOns = map[target.System]func(place) addOn{target.ArgoCD: argoCD, target.Flux: flux, target.Prometheus: prometheus}

func (o Options) addOn(system target.System, site Site) (Component, error) {
	describe, name := addOns[system], string(system)
	if describe == nil {
		return Component{}, fmt.Errorf("a spec needs the add-on %q, which this build cannot start: use one of %v", name, slices.Sorted(maps.Keys(addOns)))
	}
	at := place{Site: site, dir: "/tmp", configFile: configDir + "/config.yaml", gateway: o.Provider}
	if !site.inPod() {
		at.dir, at.configFile = filepath.Join(site.Dir, name), filepath.Join(site.Dir, name, "config.yaml")
	}
	if i := slices.IndexFunc(o.Cell.Systems, func(s matrix.System) bool { return s.Name == name }); i >= 0 {
		at.pins = o.Cell.Systems[i].Programs
	}
	a := describe(at)
	pod := providers.Workload{Namespace: a.namespace, Labels: map[string]string{"app.kubernetes.io/name": name}}
	c := Component{
		Name: name, Key: fmt.Sprintf("systems[%s]", name), CRDs: a.crds, Namespace: a.namespace, Manifests: a.manifests,
		Start: a.start, Helm: providers.Helm{Proxy: pod}, Objects: a.objects(name, pod.Labels), Ports: []corev1.ServicePort{{Name: "http", Port: a.port}},
	}
	for _, s := range a.servers {
		if s.program.Name == Harness || slices.ContainsFunc(c.Programs, func(p providers.Program) bool { return p.Name == s.program.Name }) {
			continue
		}
		if s.program.Version == "" {
			return Component{}, fmt.Errorf("the selected specs need %s, and the matrix pins no version of %s: copy `systems` from `trueweight matrix show`", name, s.program.Name)
		}
		pod.Name, pod.Container = s.program.Name, s.name
		c.Programs, c.Workloads = append(c.Programs, s.program), append(c.Workloads, pod)
	}
	c.Describe = func(t *target.Target, address func(int32) string) {
		access := target.Access{URL: "http://" + address(a.port), Entry: "http://" + address(a.port), AnalysisTemplate: a.analysisTemplate}
		if site.inPod() {
			access.URL = fmt.Sprintf("http://%s.%s:%d", EntryService, a.namespace, a.port)
		}
		t.Systems[system] = access
	}
	c.Ready = func(ctx context.Context, _ *kube.Client, t target.Target) error {
		return awaitHTTP(ctx, name, t.Systems[system].Entry+readyPath, http.StatusOK)
	}
	return c, nil
}

func (a addOn) start(ctx context.Context, host *providers.Host) error {
	_, err := host.WriteFile("config.yaml", []byte(a.config))
	for _, s := range a.servers {
		if err == nil {
			err = host.Run(filepath.Base(host.Dir)+"-"+s.name, s.program.Name, s.env, s.args...)
		}
		if err == nil && s.readyPath != "" {
			err = awaitHTTP(ctx, s.name, "http://"+Loopback(s.readyPort)+s.readyPath, http.StatusOK)
		}
	}
	return err
}

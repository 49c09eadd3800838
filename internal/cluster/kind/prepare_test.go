package kind

import (
	"debug/elf"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/exit"
	"github.com/trueweight/trueweight/internal/fixtures"
	"github.com/trueweight/trueweight/internal/matrix"
)

const (
	noDaemon = "echo 'Cannot connect to the Docker daemon' >&2; exit 1"
	onARM    = "echo aarch64 4 8589934592"
)

// clients puts scripts on PATH in place of every real engine's client.
func clients(t *testing.T, chosen string, scripts map[string]string) {
	t.Helper()
	dir := t.TempDir()
	for name, script := range scripts {
		fixtures.WriteProgram(t, dir, name, []byte("#!/bin/sh\n"+script))
	}
	t.Setenv("PATH", dir)
	t.Setenv(engineVariable, chosen)
}

func TestFindEngineWantsAnAnswer(t *testing.T) {
	for _, tc := range []struct {
		chosen        string
		scripts       map[string]string
		want, problem string
	}{
		{scripts: map[string]string{"docker": onARM, "podman": onARM}, want: "docker"},
		{scripts: map[string]string{"docker": noDaemon, "podman": onARM}, want: "podman"},
		{scripts: map[string]string{"docker": onARM, "podman": onARM}, chosen: "podman", want: "podman"},
		{scripts: map[string]string{"docker": noDaemon}, problem: "Cannot connect to the Docker daemon; podman is not on PATH"},
		{scripts: map[string]string{"docker": "exit 0"}, problem: "docker names no server"},
		{scripts: map[string]string{"docker": onARM}, chosen: "nerdctl", problem: "set it to docker or podman"},
	} {
		g := NewWithT(t)
		clients(t, tc.chosen, tc.scripts)
		engine, err := FindEngine(t.Context())
		if tc.problem != "" {
			g.Expect(err).To(MatchError(ContainSubstring(tc.problem)))
			continue
		}
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect([]string{engine.Name, engine.Arch}).To(Equal([]string{tc.want, "arm64"}))
	}
}

func TestPrepareNamesTheRemedy(t *testing.T) {
	clients(t, "", map[string]string{"docker": onARM})
	dir := t.TempDir()
	arm := fixtures.WriteProgram(t, dir, "arm", fixtures.ELF(t, elf.EM_AARCH64, elf.PT_LOAD))
	intel := fixtures.WriteProgram(t, dir, "intel", fixtures.ELF(t, elf.EM_X86_64, elf.PT_LOAD))
	for want, tc := range map[string]struct {
		change func(*Cluster)
		status exit.Status
	}{
		"GOOS=linux GOARCH=arm64 go build .*/cmd/gatewayapi-plugin": {func(o *Cluster) { o.Plugin = intel }, exit.CannotRun},
		"GOOS=linux GOARCH=arm64 go build .*/cmd/trueweight":        {func(o *Cluster) { o.Harness = intel }, exit.CannotRun},
		"only with --cluster embedded":                              {func(o *Cluster) { o.Cell.Release.Charts = nil }, exit.CannotRun},
		`chart traefik of providers\[traefik\].releases\[.+\] in m`: {func(*Cluster) {}, exit.CannotRun},
		"holds no .tar file":                                        {func(o *Cluster) { o.Images = dir }, exit.Usage},
		"--images needs a folder":                                   {func(o *Cluster) { o.Images = filepath.Join(dir, "absent") }, exit.Usage},
		"mine.yaml does not hold Helm values":                       {func(o *Cluster) { o.Values = []matrix.Values{{File: "mine.yaml", Text: "- a list"}} }, exit.Usage},
		"is not an image name":                                      {func(o *Cluster) { o.NodeImage = "--help" }, exit.Usage},
	} {
		c := clusterOf(t, listedCells(t)[0], dir)
		c.Harness, c.Plugin = arm, arm
		tc.change(c)
		err := exit.With(exit.CannotRun, c.Prepare(t.Context()))
		g := NewWithT(t)
		g.Expect(err).To(MatchError(MatchRegexp(want)))
		g.Expect(exit.Of(err)).To(Equal(tc.status), want)
		g.Expect(c.Stop(t.Context())).To(Succeed())
	}
}

func TestTheImageMustBeTheCellsVersion(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		version, image string
		fits           bool
	}{
		{"3.7.1", "docker.io/traefik:v3.7.1", true},
		{"3.7.1", "docker.io/traefik:v3.7.11", false},
		{"3.7.1", "localhost:5000/traefik", false},
		{"1.31", "docker.io/istio/pilot:1.31.0-distroless", true},
		{"v1.10.1", "quay.io/argoproj/argo-rollouts:v1.10.1@sha256:00", true},
		{"", "docker.io/traefik:v9.0.0", true},
	} {
		if err := checkVersion(cluster.Component{Version: tc.version}, cluster.ImageVersion(tc.image)); (err == nil) != tc.fits {
			t.Errorf("%s as %q gave %v", tc.image, tc.version, err)
		}
	}
}

func TestOnlyHopelessPodsEndTheWait(t *testing.T) {
	t.Parallel()
	pod := func(state string, restarts int32) corev1.Pod {
		reason, message, _ := strings.Cut(state, ": ")
		return corev1.Pod{Status: corev1.PodStatus{InitContainerStatuses: []corev1.ContainerStatus{{
			Image: "kong:0", RestartCount: restarts, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}},
		}}}}
	}
	g := NewWithT(t)
	g.Expect(stuck(pod("ContainerCreating", 0), "key")).To(Succeed())
	g.Expect(stuck(pod("CrashLoopBackOff", 2), "key")).To(Succeed())
	g.Expect(stuck(pod("CrashLoopBackOff", 4), "key")).To(MatchError(ContainSubstring("exited 4 times")))
	g.Expect(stuck(pod("ErrImagePull: unexpected status code 503 Service Unavailable", 0), "key")).To(Succeed())
	g.Expect(stuck(pod("ImagePullBackOff: Back-off pulling image", 0), "key")).To(Succeed())
	for _, final := range []string{"ErrImagePull: docker.io/library/kong:0: not found", "ErrImagePull: pull access denied", "InvalidImageName"} {
		g.Expect(stuck(pod(final, 0), "key")).To(MatchError(MatchRegexp(`kong:0.*\nsee key in matrix.yaml`)))
	}
}

func TestTheNodeImageIsPulledAgainUnlessItDoesNotExist(t *testing.T) {
	for failure, works := range map[string]bool{"connection reset by peer": true, "manifest unknown": false} {
		tried := filepath.Join(t.TempDir(), "tried")
		clients(t, "", map[string]string{"docker": fmt.Sprintf(`[ $1 = pull ] || exit 1; [ ! -e %q ] || exit 0; : >%[1]q; echo %s >&2; exit 1`, tried, failure)})
		c := clusterOf(t, listedCells(t)[0], "")
		c.engine.Name = "docker"
		if err := c.pullNodeImage(t.Context()); (err == nil) != works {
			t.Errorf("a pull that first failed with %q gave %v", failure, err)
		}
	}
}

func TestTheEngineDecidesHowManySpecsRun(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ cpus, gibibytes, specs int }{{1, 8, 0}, {4, 1, 0}, {2, 2, 1}, {2, 24, 4}, {8, 4, 5}} {
		c := Engine{Name: "docker", CPUs: tc.cpus, Memory: int64(tc.gibibytes) << 30}
		if err := c.checkSize(); (err != nil) != (tc.specs == 0) || err == nil && c.Capacity() != tc.specs {
			t.Errorf("%+v gave %d specs and %v", tc, c.Capacity(), err)
		}
	}
}

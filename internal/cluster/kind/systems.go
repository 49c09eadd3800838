package kind

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/trueweight/trueweight/internal/cluster"
	"github.com/trueweight/trueweight/internal/systems"
	"github.com/trueweight/trueweight/providers"
	"github.com/trueweight/trueweight/suites/framework/target"
)

const (
	// harnessPath is on the node, and in the container that serves Git.
	harnessPath = "/trueweight/trueweight"
	configDir   = "/trueweight/config"
	systemLabel = "app.kubernetes.io/name"
)

// systemNodePort lies beyond those of the listeners.
func systemNodePort(index int) int32 { return 30040 + int32(index) }

// startSystems runs each system as one pod of its makers' images.
func (c *Cluster) startSystems(ctx context.Context) error {
	site := systems.Site{Dir: "/tmp", ConfigFile: configDir + "/file", Gateway: c.options.Provider}
	for i, system := range c.options.Systems {
		plan, err := system.Plan(site)
		if err == nil {
			err = system.Prepare(ctx, c.client, c.bundles)
		}
		if err == nil {
			err = c.client.ApplyAll(ctx, systemObjects(system, plan, site, systemNodePort(i))...)
		}
		if err == nil {
			err = c.awaitSystem(ctx, system, plan)
		}
		if err != nil {
			return fmt.Errorf("start %s: %w", system.Name, err)
		}
	}
	return nil
}

func (c *Cluster) awaitSystem(ctx context.Context, system systems.System, plan systems.Plan) error {
	for _, server := range plan.Servers {
		component, err := c.observeWorkload(ctx, providers.Workload{
			Name: server.Program.Name, Namespace: system.Namespace, Labels: map[string]string{systemLabel: string(system.Name)}, Container: server.Name,
		})
		if err != nil {
			return err
		}
		if !slices.Contains(c.components, component) {
			c.components = append(c.components, component)
		}
	}
	access := c.target.Systems[system.Name]
	access.URL, access.AnalysisTemplate = fmt.Sprintf("http://%s.%s:%d", system.Name, system.Namespace, system.Port), plan.AnalysisTemplate
	c.target.Systems[system.Name] = access
	return cluster.AwaitHTTP(ctx, string(system.Name), access.Entry+systems.ReadyPath, http.StatusOK)
}

// systemEntries says where the specs reach each system, given the port on this machine for a nodePort.
func (c *Cluster) systemEntries(mapped map[int32]int32) map[target.System]target.Access {
	entries := map[target.System]target.Access{}
	for i, system := range c.options.Systems {
		entries[system.Name] = target.Access{Entry: fmt.Sprintf("http://%s:%d", loopback, mapped[systemNodePort(i)])}
	}
	return entries
}

func systemObjects(system systems.System, plan systems.Plan, site systems.Site, nodePort int32) []client.Object {
	name := string(system.Name)
	meta := metav1.ObjectMeta{Namespace: system.Namespace, Name: name, Labels: map[string]string{systemLabel: name}}
	pod := &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{ServiceAccountName: name, EnableServiceLinks: new(false), Volumes: []corev1.Volume{
		{Name: "config", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}}},
	}}}
	for _, server := range plan.Servers {
		pod.Spec.Containers = append(pod.Spec.Containers, container(server, corev1.VolumeMount{Name: "config", MountPath: configDir}))
	}
	if system.GitImage != "" {
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "harness", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: harnessPath}}})
		pod.Spec.Containers = append(pod.Spec.Containers, container(systems.Server{
			Name: "git", Program: systems.Program{PodImage: system.GitImage, Program: providers.Program{Name: harnessPath}},
			Args: []string{"git-server", site.Listen(system.Port), site.Dir}, ReadyPort: system.Port, ReadyPath: systems.ReadyPath,
		}, corev1.VolumeMount{Name: "harness", MountPath: harnessPath}))
	}
	return []client.Object{
		&corev1.ServiceAccount{ObjectMeta: meta},
		// As on the embedded cluster, a system has every right.
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: "trueweight-" + name},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "cluster-admin"},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: system.Namespace, Name: name}},
		},
		&corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{"file": plan.Config}},
		&corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{
			// A readiness probe that a busy machine delays must not fail a spec's request.
			Type: corev1.ServiceTypeNodePort, Selector: meta.Labels, PublishNotReadyAddresses: true,
			Ports: []corev1.ServicePort{{Port: int32(system.Port), TargetPort: intstr.FromInt(system.Port), NodePort: nodePort}},
		}},
		pod,
	}
}

func container(server systems.Server, mount corev1.VolumeMount) corev1.Container {
	c := corev1.Container{
		Name: server.Name, Image: server.Program.PodImage, Command: []string{server.Program.Name}, Args: server.Args, VolumeMounts: []corev1.VolumeMount{mount},
		// On a busy node a container that requests no CPU gets none.
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("25m")}},
	}
	for _, variable := range server.Env {
		name, value, _ := strings.Cut(variable, "=")
		c.Env = append(c.Env, corev1.EnvVar{Name: name, Value: value})
	}
	if server.ReadyPath != "" {
		c.ReadinessProbe = &corev1.Probe{PeriodSeconds: 1, FailureThreshold: 10, ProbeHandler: corev1.ProbeHandler{
			HTTPGet: &corev1.HTTPGetAction{Path: server.ReadyPath, Port: intstr.FromInt(server.ReadyPort)},
		}}
	}
	return c
}

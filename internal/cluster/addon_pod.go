package cluster

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// objects run the add-on as one pod of upstream's images.
func (a addOn) objects(name string, labels map[string]string) []client.Object {
	meta := metav1.ObjectMeta{Namespace: a.namespace, Name: name, Labels: labels}
	pod := &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{ServiceAccountName: name, EnableServiceLinks: new(false), Volumes: []corev1.Volume{
		{Name: "config", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}}},
		{Name: "harness", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: Harness}}},
	}}}
	for _, s := range a.servers {
		pod.Spec.Containers = append(pod.Spec.Containers, s.container())
	}
	return []client.Object{
		&corev1.ServiceAccount{ObjectMeta: meta},
		// As on the embedded cluster, an add-on has every permission.
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: "trueweight-" + name},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "cluster-admin"},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: a.namespace, Name: name}},
		},
		&corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{"config.yaml": a.config}},
		pod,
	}
}

func (s server) container() corev1.Container {
	c := corev1.Container{
		Name: s.name, Image: s.image, Command: []string{s.program.Name}, Args: s.args,
		VolumeMounts: []corev1.VolumeMount{{Name: "config", MountPath: configDir}, {Name: "harness", MountPath: Harness}},
		// On a busy node a container that requests no CPU gets none.
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("25m")}},
	}
	for _, variable := range s.env {
		name, value, _ := strings.Cut(variable, "=")
		c.Env = append(c.Env, corev1.EnvVar{Name: name, Value: value})
	}
	if s.readyPath != "" {
		c.ReadinessProbe = &corev1.Probe{PeriodSeconds: 1, FailureThreshold: 10, ProbeHandler: corev1.ProbeHandler{
			HTTPGet: &corev1.HTTPGetAction{Path: s.readyPath, Port: intstr.FromInt32(s.readyPort)},
		}}
	}
	return c
}

package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"

	"github.com/trueweight/trueweight/internal/cluster/install"
	"github.com/trueweight/trueweight/plugin/config"
)

// controller is the Argo Rollouts controller. Its version is empty, and its pod nil, when they are unknown.
type controller struct {
	namespace, account, version string
	pod                         *corev1.PodSpec
}

func (e *exam) checkController(ctx context.Context) {
	e.findController(ctx)
	architectures := e.architectures(ctx)
	e.checkRegistration(ctx, architectures)
	e.checkBinary(architectures)
}

func (e *exam) findController(ctx context.Context) {
	e.controller = controller{namespace: cmp.Or(e.ControllerNamespace, install.RolloutsNamespace), account: install.RolloutsAccount}
	var deployments appsv1.DeploymentList
	if !e.readable("Deployments of all namespaces", e.client.List(ctx, &deployments)) &&
		e.client.List(ctx, &deployments, client.InNamespace(e.controller.namespace)) != nil {
		return
	}
	e.deployments = deployments.Items
	var namespaces []string
	for _, d := range e.deployments {
		version, found := running(d, "argo-rollouts")
		found = found || d.Labels["app.kubernetes.io/component"] == "rollouts-controller" && !strings.Contains(d.Name, "dashboard")
		if !found || (e.ControllerNamespace != "" && d.Namespace != e.ControllerNamespace) {
			continue
		}
		// Among several, a controller in the Rollouts' own namespace is the likeliest to be theirs.
		if namespaces = append(namespaces, d.Namespace); len(namespaces) == 1 || d.Namespace == e.Namespace {
			e.controller = controller{d.Namespace, cmp.Or(d.Spec.Template.Spec.ServiceAccountName, "default"), version, &d.Spec.Template.Spec}
		}
	}
	switch {
	case len(namespaces) == 0:
		e.add(Warning, "controller-not-found", "cluster",
			fmt.Sprintf("no Deployment runs Argo Rollouts, so ServiceAccount %s/%s is taken to be the controller's", e.controller.namespace, e.controller.account),
			"install Argo Rollouts, or name its namespace with --controller-namespace")
	case len(namespaces) > 1:
		e.add(Unchecked, "several-controllers", "cluster",
			fmt.Sprintf("Argo Rollouts runs in %s, and only the one in %s was examined", strings.Join(namespaces, ", "), e.controller.namespace),
			"choose with --controller-namespace")
	}
}

// registration is an entry of trafficRouterPlugins.
type registration struct {
	Name     string `json:"name"`
	Location string `json:"location"`
}

func (e *exam) checkRegistration(ctx context.Context, architectures []string) {
	key := client.ObjectKey{Namespace: e.controller.namespace, Name: "argo-rollouts-config"}
	object := "ConfigMap " + key.String()
	var configMap corev1.ConfigMap
	if !e.readable(object, client.IgnoreNotFound(e.client.Get(ctx, key, &configMap))) {
		return
	}
	var plugins []registration
	if err := yaml.Unmarshal([]byte(configMap.Data["trafficRouterPlugins"]), &plugins); err != nil {
		e.add(Error, "plugin-not-registered", object, "trafficRouterPlugins is not a list of plugins: "+err.Error(),
			"make it a YAML list whose entries have a name and a location, then restart the controller")
		return
	}
	if i := slices.IndexFunc(plugins, func(p registration) bool { return p.Name == config.PluginName }); i >= 0 {
		e.checkLocation(object, plugins[i].Location, architectures)
		return
	}
	if i := slices.IndexFunc(plugins, func(p registration) bool { return resemblesThePlugin(p.Name + p.Location) }); i >= 0 {
		e.add(Error, "plugin-misnamed", object, fmt.Sprintf("the plugin is registered as %q, but it reads only the settings under %q", plugins[i].Name, config.PluginName),
			fmt.Sprintf("name it %s here and in every Rollout, then restart the controller", config.PluginName))
		return
	}
	e.add(Error, "plugin-not-registered", object, "trafficRouterPlugins does not list "+config.PluginName,
		"add it with its location, as deploy/helm-values.yaml does, then restart the controller")
}

// checkAccess asks the API server what the controller, and so the plugin, may do. The review is not stored.
func (e *exam) checkAccess(ctx context.Context, namespace, resource, name string, verbs ...string) {
	c := e.controller
	object := fmt.Sprintf("ServiceAccount %s/%s", c.namespace, c.account)
	var denied []string
	for _, verb := range verbs {
		review := authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:   fmt.Sprintf("system:serviceaccount:%s:%s", c.namespace, c.account),
			Groups: []string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + c.namespace},
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Group: gatewayv1.GroupName, Resource: resource, Namespace: namespace, Name: name, Verb: verb,
			},
		}}
		if !e.readable("the permissions of "+object, e.client.Create(ctx, &review)) {
			return
		}
		if !review.Status.Allowed {
			denied = append(denied, verb)
		}
	}
	if len(denied) == 0 {
		return
	}
	problem, manifest := fmt.Sprintf("it may not %s %s", strings.Join(denied, " or "), resource), "deploy/rbac.yaml"
	if namespace != "" {
		problem += " in " + namespace
	}
	if strings.HasPrefix(resource, "gateway") {
		manifest = "deploy/rbac-mirror.yaml"
	}
	e.add(Error, "rbac-missing", object, problem, fmt.Sprintf("grant it that in the API group %s, as %s does", gatewayv1.GroupName, manifest))
}

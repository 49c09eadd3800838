# What the plugin needs on top of the stock Argo Rollouts manifests.
# It runs inside the controller's pod, under the controller's ServiceAccount.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: argo-rollouts-gateway-api
rules:
  - apiGroups: [gateway.networking.k8s.io]
    resources: [httproutes, grpcroutes, tcproutes, tlsroutes, udproutes]
    # list serves route selectors, and lets a mirror step check neighbouring routes. With watch as well, the plugin
    # sees a gateway's answer, or drift, at once. Both are optional: see rbac-minimal.yaml.
    verbs: [get, list, watch, update]
  # The rest is optional. Without this the plugin waits on Endpoints, which can be seconds ahead of the slices that gateways read.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  # Shows a Gateway that is missing or takes no changes, its HTTPS listeners, and whether an unlisted gateway can mirror.
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gateways, gatewayclasses]
    verbs: [get]
  # Shows a consistent hash that would override the weights on Envoy Gateway.
  - apiGroups: [gateway.envoyproxy.io]
    resources: [backendtrafficpolicies]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: argo-rollouts-gateway-api
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: argo-rollouts-gateway-api
subjects:
  - kind: ServiceAccount
    name: argo-rollouts
    namespace: argo-rollouts

# An installation with nothing wrong, in the namespace NS. Each test breaks it in one way.
# No controller runs, so statuses and endpoints are written as controllers would write them.
apiVersion: apps/v1
kind: Deployment
metadata: {name: argo-rollouts, namespace: NS}
spec:
  selector: {matchLabels: {app: rollouts}}
  template:
    metadata: {labels: {app: rollouts}}
    spec:
      serviceAccountName: rollouts
      volumes: [{name: plugins, emptyDir: {}}]
      containers:
        - {name: main, image: "quay.io/argoproj/argo-rollouts:v1.10.1", volumeMounts: [{name: plugins, mountPath: /plugins}]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: rollouts, namespace: NS}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: argo-rollouts-config, namespace: NS}
data:
  trafficRouterPlugins: |
    - name: argoproj-labs/gatewayAPI
      location: file:///plugins/plugin
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: routes, namespace: NS}
rules: [{apiGroups: [gateway.networking.k8s.io], resources: [httproutes], verbs: [get, update, list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: routes, namespace: NS}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: routes}
subjects: [{kind: ServiceAccount, name: rollouts, namespace: NS}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gateway, namespace: NS}
spec:
  selector: {matchLabels: {app: gateway}}
  template:
    metadata: {labels: {app: gateway}}
    spec: {containers: [{name: main, image: "istio/pilot:1.31.0"}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: NS}
spec: {controllerName: istio.io/gateway-controller}
status: {supportedFeatures: [{name: HTTPRoute}, {name: HTTPRouteRequestMirror}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: NS}
spec: {gatewayClassName: NS, listeners: [{name: http, port: 80, protocol: HTTP}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop, namespace: NS, labels: {app: shop}}
spec:
  parentRefs: [{name: edge}]
  rules:
    - name: checkout
      backendRefs: [{name: stable, port: 80, weight: 100}, {name: canary, port: 80, weight: 0}]
status:
  parents:
    - parentRef: {name: edge}
      controllerName: istio.io/gateway-controller
      conditions:
        - {type: Accepted, status: "True", reason: Accepted, message: "", observedGeneration: 1, lastTransitionTime: "2026-01-01T00:00:00Z"}
        - {type: ResolvedRefs, status: "True", reason: ResolvedRefs, message: "", observedGeneration: 1, lastTransitionTime: "2026-01-01T00:00:00Z"}
---
apiVersion: gateway.example/v1
kind: AuthPolicy
metadata: {name: login, namespace: NS}
spec: {targetRefs: [{kind: HTTPRoute, name: shop, sectionName: checkout}]}
---
apiVersion: v1
kind: Service
metadata: {name: stable, namespace: NS}
spec: {clusterIP: None, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: canary, namespace: NS}
spec: {clusterIP: None, ports: [{port: 80}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: stable, namespace: NS, labels: {kubernetes.io/service-name: stable}}
addressType: IPv4
endpoints: [{addresses: [192.0.2.1]}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: canary, namespace: NS, labels: {kubernetes.io/service-name: canary}}
addressType: IPv4
endpoints: [{addresses: [192.0.2.2]}]
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: shop, namespace: NS}
spec:
  replicas: 4
  strategy:
    canary:
      stableService: stable
      canaryService: canary
      trafficRouting:
        managedRoutes: [{name: beta}]
        plugins:
          argoproj-labs/gatewayAPI: {httpRoute: shop}
      steps:
        - setWeight: 20
status: {stableRS: one, currentPodHash: one}

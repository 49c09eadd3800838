# Optional. Lets the plugin see whether a route's GatewayClass supports mirroring or a sticky cookie.
# Without it, a setMirrorRoute step needs allowMirror: true, and sticky.cookie needs anyGateway: true.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: argo-rollouts-gateway-api-mirror
rules:
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gateways, gatewayclasses]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: argo-rollouts-gateway-api-mirror
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: argo-rollouts-gateway-api-mirror
subjects:
  - kind: ServiceAccount
    name: argo-rollouts
    namespace: argo-rollouts

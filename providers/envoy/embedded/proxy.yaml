apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyProxy
metadata: {name: embedded, namespace: gateway}
spec:
  telemetry:
    accessLog: {disable: true}
  provider:
    type: Kubernetes
    kubernetes:
      envoyService: {type: ClusterIP}
---
# By default Envoy accepts one connection in each turn of its event loop. With a single worker that every spec
# keeps busy, new connections would then wait for seconds.
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: ClientTrafficPolicy
metadata: {name: embedded, namespace: gateway}
spec:
  targetRefs:
    - {group: gateway.networking.k8s.io, kind: Gateway, name: trueweight}
  connection: {maxAcceptPerSocketEvent: 0}

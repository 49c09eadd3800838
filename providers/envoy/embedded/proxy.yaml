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

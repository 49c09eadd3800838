# Envoy holds 1,024 sessions for a UDPRoute, by default each for a minute, and no BackendTrafficPolicy changes either.
# Every request of a spec is a new session, so at the default the gateway would be full before the first abort.
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyPatchPolicy
metadata: {name: short-udp-sessions, namespace: gateway}
spec:
  targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: trueweight}
  type: JSONPatch
  jsonPatches:
    - type: type.googleapis.com/envoy.config.listener.v3.Listener
      name: gateway/trueweight/udp
      operation: {op: add, path: /listener_filters/0/typed_config/idle_timeout, value: 2s}

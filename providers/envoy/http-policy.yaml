# By default Envoy accepts one connection in each turn of its event loop. With workers that the specs keep busy,
# new connections would then wait for seconds.
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: ClientTrafficPolicy
metadata: {name: accept-all-waiting, namespace: gateway}
spec:
  targetRefs:
    - {group: gateway.networking.k8s.io, kind: Gateway, name: trueweight}
  connection: {maxAcceptPerSocketEvent: 0}

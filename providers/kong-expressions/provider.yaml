# Kong with the expressions router, which ranks matches as the Gateway API says.
class:
  name: kong
  controller: konghq.com/kic-gateway-controller
  annotations: {konghq.com/gatewayclass-unmanaged: "true"}
features:
  - names: [https-listener, header-regex, route-status, shared-status, separate-proxy]
  # Before 3.2 it read GRPCRoute only as v1alpha2, which no bundle from v1.2 serves.
  - {names: [GRPCRoute], since: 3.2}
  # It reads these only as v1alpha2, which the standard channel does not serve.
  - {names: [TCPRoute, TLSRoute, UDPRoute], channel: experimental}
helm:
  namespace: kong
  releases:
    ingress: {name: kong, values: ../kong/values.yaml}
  controller: {name: kong-ingress-controller, container: ingress-controller, labels: {app: kong-controller}, versionCommand: [/manager, version]}
  proxy: {name: kong, container: proxy, labels: {app: kong-gateway}, versionCommand: [/usr/local/bin/kong, version]}
changedSettings:
  - setting: the expressions router
    reason: The default router does not match headers as the Gateway API requires.
  - setting: no leader election
    reason: A controller that a spec restarts would wait out its own old lease.

# Kong Gateway with the Kong Ingress Controller. Its version in matrix.yaml is the controller's.
class:
  name: kong
  controller: konghq.com/kic-gateway-controller
  annotations: {konghq.com/gatewayclass-unmanaged: "true"}
features:
  - names: [https-listener, header-regex, route-status, shared-status, separate-proxy, header-before-path]
  # Before 3.2 it read GRPCRoute only as v1alpha2, which no bundle from v1.2 serves.
  - {names: [GRPCRoute], since: 3.2}
  # It reads these only as v1alpha2, which the standard channel does not serve.
  - {names: [TCPRoute, TLSRoute, UDPRoute], channel: experimental}
helm:
  namespace: kong
  releases:
    ingress: {name: kong, values: values.yaml}
  controller: {name: kong-ingress-controller, container: ingress-controller, labels: {app: kong-controller}, versionCommand: [/manager, version]}
  proxy: {name: kong, container: proxy, labels: {app: kong-gateway}, versionCommand: [/usr/local/bin/kong, version]}
changedSettings:
  - setting: no leader election
    reason: A controller that a spec restarts would wait out its own old lease.

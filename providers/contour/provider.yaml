# Contour with its Envoy, deployed for one Gateway and without its provisioner.
class: {name: contour, controller: projectcontour.io/gateway-controller}
features:
  # It ignores a mirror's percentage, and copies every request.
  - names: [GRPCRoute, HTTPRouteRequestMirror, https-listener, header-regex, route-status, shared-status, separate-proxy, envoy-proxy, backend-cookie]
  # It reads these only as v1alpha2, which the standard channel does not serve.
  - {names: [TCPRoute, TLSRoute], channel: experimental}
# Contour keeps Envoy off the privileged ports in this way.
portOffset: 8000
helm:
  namespace: projectcontour
  releases:
    contour: {name: contour, values: values.yaml}
  policies: {HTTP: idle-route.yaml}
  controller: {name: contour, container: contour, labels: {app.kubernetes.io/component: contour}}
  proxy: {name: envoy, container: envoy, labels: {app.kubernetes.io/component: envoy}}
metrics: {url: "http://127.0.0.1:8002/stats/prometheus", podPort: 8002, analysisTemplate: analysis.yaml}
changedSettings:
  - setting: no resource limits
    reason: The chart's 150m and 192Mi would starve it under the suite's load.
  - setting: no leader election
    reason: A controller that a spec restarts would wait out its own old lease.

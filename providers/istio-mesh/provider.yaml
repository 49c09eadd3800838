# Istio as a mesh. Routes have a Service as their parent, and requests go through a client's sidecar.
class: {name: istio, controller: istio.io/gateway-controller}
features:
  # The sidecar is reached as an HTTP proxy, which carries no TCP or TLS. A Service has no GatewayClass by which the
  # plugin could know that the mesh sets cookies.
  - names: [Mesh, GRPCRoute, HTTPRouteRequestMirror, HTTPRouteRequestPercentageMirror, header-regex, route-status, shared-status, separate-proxy]
helm:
  namespace: istio-system
  releases:
    base: {name: istio-base}
    istiod: {name: istiod, values: ../istio/values.yaml}
  controller: {name: pilot-discovery, container: discovery, labels: {app: istiod}}
  manifests: client.yaml
  proxy: {name: istio-proxy, namespace: gateway, container: istio-proxy, labels: {app: client}}
metrics: {url: "http://127.0.0.1:19900/stats/prometheus", podPort: 15090, analysisTemplate: ../istio/analysis.yaml}
changedSettings:
  - setting: Envoy accepts all waiting connections at once
    reason: With workers that the specs keep busy, new connections would wait for seconds.
  - setting: no leader election
    reason: A controller that a spec restarts would wait out its own old lease.

# Istio's ingress gateway, with no mesh.
class: {name: istio, controller: istio.io/gateway-controller}
features:
  - names: [GRPCRoute, HTTPRouteRequestMirror, HTTPRouteRequestPercentageMirror, https-listener, header-regex, route-status, shared-status, separate-proxy, envoy-proxy, backend-cookie]
  # It reads these only as v1, and skips older CRDs.
  - {names: [TLSRoute], gatewayAPI: v1.5}
  - {names: [TCPRoute], gatewayAPI: v1.6}
helm:
  namespace: istio-system
  releases:
    base: {name: istio-base}
    istiod: {name: istiod, values: values.yaml}
  controller: {name: pilot-discovery, container: discovery, labels: {app: istiod}}
  # The controller deploys the proxy, beside the Gateway, once that exists.
  proxy: {name: istio-proxy, namespace: gateway, container: istio-proxy, labels: {gateway.networking.k8s.io/gateway-name: trueweight}}
metrics: {url: "http://127.0.0.1:19900/stats/prometheus", podPort: 15090, analysisTemplate: analysis.yaml}
changedSettings:
  - setting: Envoy accepts all waiting connections at once
    reason: With workers that the specs keep busy, new connections would wait for seconds.
  - setting: no leader election
    reason: A controller that a spec restarts would wait out its own old lease.

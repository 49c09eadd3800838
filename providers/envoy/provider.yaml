class: {name: envoy, controller: gateway.envoyproxy.io/gatewayclass-controller}
features:
  - names: [GRPCRoute, HTTPRouteRequestMirror, HTTPRouteRequestPercentageMirror, https-listener, header-regex, route-status, shared-status, separate-proxy, envoy-proxy, rule-policies]
  # It reads these only as v1, and silently ignores them on older CRDs.
  - {names: [TLSRoute], gatewayAPI: v1.5}
  - {names: [TCPRoute, UDPRoute], gatewayAPI: v1.6}
helm:
  namespace: envoy-gateway-system
  releases:
    gateway-crds-helm: {name: eg-crds, values: crds-values.yaml}
    gateway-helm: {name: eg, values: values.yaml}
  policies: {HTTP: http-policy.yaml, UDP: udp-policy.yaml}
  controller: {name: envoy-gateway, container: envoy-gateway, labels: {control-plane: envoy-gateway}}
  # The controller deploys the proxy, beside itself, once the Gateway exists.
  proxy:
    name: envoy
    container: envoy
    labels: {gateway.envoyproxy.io/owning-gateway-namespace: gateway, gateway.envoyproxy.io/owning-gateway-name: trueweight}
changedSettings:
  - setting: Envoy accepts all waiting connections at once
    reason: With workers that the specs keep busy, new connections would wait for seconds.
  - setting: UDP sessions of 2 s
    reason: Each request of a spec is a new session, and Envoy holds 1,024 for a minute each.
  - setting: no leader election
    reason: A spec that freezes the API server would cost the controller its lease.

class: {name: traefik, controller: traefik.io/gateway-controller}
features:
  - names: [https-listener, shared-status]
  - {names: [GRPCRoute, header-regex, route-status], since: 3.2}
  - {names: [TCPRoute, TLSRoute], since: 3.2, channel: experimental}
  - {names: [TLSRoute, core-group, idle-backend-status], since: 3.7}
  - {names: [TCPRoute, HTTPRouteRequestMirror, HTTPRouteRequestPercentageMirror], since: 3.8}
helm:
  namespace: traefik
  releases:
    # Older charts bundle a Gateway API version of their own choosing.
    traefik: {name: traefik, values: values.yaml, skipCRDs: true}
  # It is its own proxy.
  controller: {name: traefik, container: traefik, labels: {app.kubernetes.io/name: traefik}}
metrics: {url: "http://127.0.0.1:9100/metrics", podPort: 9100, analysisTemplate: analysis.yaml}
changedSettings:
  - setting: it accepts any backend's certificate
    reason: It speaks TLS to a Service's port 443, and a rehearsal's pods have no certificate from your authority.
  - setting: a fixed default certificate
    reason: Traefik would make an RSA key at every reload, which on a busy machine holds changes back for many seconds.

# yaml-language-server: $schema=matrix.schema.json
# The versions under test. Nothing else in the project pins one. See docs/matrix.md.
version: 1

etcd: v3.6.17

# The first entry of each list is the default.
kubernetes:
  - version: v1.34.3
    nodeImage: docker.io/kindest/node:v1.34.3
  - version: v1.33.4
    nodeImage: docker.io/kindest/node:v1.33.4

rollouts:
  - version: v1.10.1
    chart: {repo: "https://argoproj.github.io/argo-helm", name: argo-rollouts, version: 2.41.0}
  - version: v1.9.2
    chart: {repo: "https://argoproj.github.io/argo-helm", name: argo-rollouts, version: 2.41.0}
  - version: v1.8.5
    chart: {repo: "https://argoproj.github.io/argo-helm", name: argo-rollouts, version: 2.40.7}
  - version: v1.7.2
    chart: {repo: "https://argoproj.github.io/argo-helm", name: argo-rollouts, version: 2.38.2}

gatewayAPI: [v1.6.3, v1.7.1, v1.5.1, v1.4.1, v1.3.0, v1.2.1, v0.7.0]

providers:
  - name: traefik
    title: Traefik
    releases:
      - version: 3.7.1
        needs:
          gatewayAPI: {min: v1.5}
          reason: it waits for ever for TLSRoute v1, which older bundles do not serve
        programs: {traefik: 3.7.1}
        charts:
          - {repo: "https://traefik.github.io/charts", name: traefik, version: 40.2.0}
      - version: 3.6.12
        needs:
          gatewayAPI: {min: v1.4}
          reason: it waits for ever for BackendTLSPolicy v1, which older bundles do not serve
        programs: {traefik: 3.6.12}
        charts:
          - {repo: "https://traefik.github.io/charts", name: traefik, version: 39.0.7}
      - version: 2.11.2
        needs:
          gatewayAPI: {max: v0.7}
          channel: experimental
          reason: it waits for ever for the v1alpha2 versions of Gateway and of every route kind
        programs: {traefik: 2.11.2}

  - name: envoy
    title: Envoy Gateway
    releases:
      - version: 1.9.1
        needs:
          gatewayAPI: {min: v1.2}
          reason: it reads Gateways and HTTPRoutes as v1
        programs: {envoy-gateway: v1.9.1, envoy: 1.39.1}
        charts:
          - {repo: "oci://docker.io/envoyproxy", name: gateway-crds-helm, version: v1.9.1}
          - {repo: "oci://docker.io/envoyproxy", name: gateway-helm, version: v1.9.1}

  - name: istio
    title: Istio
    releases:
      - version: "1.31"
        needs:
          gatewayAPI: {min: v1.2}
          reason: it reads Gateways and HTTPRoutes as v1
        # Istio's tags are not Go module versions, so this is a commit of the 1.31 line.
        programs: {pilot-discovery: v0.0.0-20260827124520-eed52ebb66ad, envoy: 1.39.1}
        charts:
          - {repo: "https://blob.istio.io/istio-release/charts", name: base, version: 1.31.0}
          - {repo: "https://blob.istio.io/istio-release/charts", name: istiod, version: 1.31.0}

  - name: kong
    title: Kong ${kong}, controller
    releases:
      - &kong
        version: 3.5.13
        needs:
          gatewayAPI: {min: v1.2}
          reason: it reads Gateways and HTTPRoutes as v1
        programs: {kong-ingress-controller: 3.5.13, kong: 3.9.3, kong-crds: v1.5.2}
        charts:
          - {repo: "https://charts.konghq.com", name: ingress, version: 0.24.0}
      - version: 3.1.3
        needs:
          gatewayAPI: {min: v1.2}
          reason: it reads Gateways and HTTPRoutes as v1
        programs: {kong-ingress-controller: 3.1.3, kong: 3.9.3, kong-crds: v1.5.2}
        charts:
          - {repo: "https://charts.konghq.com", name: ingress, version: 0.24.0}

  - name: kong-expressions
    title: Kong ${kong} with the expressions router, controller
    optional: true
    releases: [*kong]

  - name: gloo
    title: Gloo Gateway
    optional: true
    releases:
      - version: 1.22.1
        needs:
          gatewayAPI: {min: v1.2}
          reason: it reads Gateways and HTTPRoutes as v1
        programs: {gloo: 1.22.1, envoy: 1.39.1}
        charts:
          - {repo: "https://storage.googleapis.com/solo-public-helm", name: gloo, version: 1.22.1}
      - version: 1.21.13
        needs:
          gatewayAPI: {min: v1.2}
          reason: it reads Gateways and HTTPRoutes as v1
        programs: {gloo: 1.21.13, envoy: 1.39.1}
        charts:
          - {repo: "https://storage.googleapis.com/solo-public-helm", name: gloo, version: 1.21.13}

  - name: nginx
    title: NGINX Gateway Fabric
    optional: true
    releases:
      - version: 2.6.7
        needs:
          gatewayAPI: {min: v1.2, max: v1.5}
          reason: its makers support no other bundles
        charts:
          - {repo: "oci://ghcr.io/nginx/charts", name: nginx-gateway-fabric, version: 2.6.7}

  - name: contour
    title: Contour
    optional: true
    releases:
      - version: 1.33.8
        needs:
          gatewayAPI: {min: v1.2}
          reason: it reads Gateways and HTTPRoutes as v1
        programs: {contour: v1.33.8, envoy: 1.39.1}
        charts:
          - {repo: "https://projectcontour.github.io/helm-charts", name: contour, version: 0.7.0}

  - name: istio-mesh
    title: Istio mesh
    optional: true
    releases:
      - version: "1.31"
        needs:
          gatewayAPI: {min: v1.2}
          reason: it reads HTTPRoutes as v1
        programs: {pilot-discovery: v0.0.0-20260827124520-eed52ebb66ad, envoy: 1.39.1}
        charts:
          - {repo: "https://blob.istio.io/istio-release/charts", name: base, version: 1.31.0}
          - {repo: "https://blob.istio.io/istio-release/charts", name: istiod, version: 1.31.0}

# Each is obtained and started only for the specs that need it.
systems:
  - {name: argo-cd, programs: {argocd: v3.4.3, redis-server: 8.8.0}}
  - {name: flux, programs: {source-controller: v1.9.0, kustomize-controller: v1.9.6}}
  # The newest that conda-forge has.
  - {name: prometheus, programs: {prometheus: v2.34.0}}

# A provider's first cell is what `make e2e PROVIDER=...` runs.
cells:
  - {provider: traefik, version: 3.7.1, gatewayAPI: v1.6.3, required: true}
  - {provider: envoy, version: 1.9.1, gatewayAPI: v1.6.3, required: true}
  - {provider: istio, version: "1.31", gatewayAPI: v1.6.3, required: true}
  - {provider: kong, version: 3.5.13, gatewayAPI: v1.6.3, required: true}
  - {provider: contour, version: 1.33.8, gatewayAPI: v1.6.3}
  - {provider: istio-mesh, version: "1.31", gatewayAPI: v1.6.3}
  - {provider: kong-expressions, version: 3.5.13, gatewayAPI: v1.6.3}
  - {provider: gloo, version: 1.22.1, gatewayAPI: v1.6.3, serial: true}
  - {provider: nginx, version: 2.6.7, gatewayAPI: v1.5.1}

  - {provider: traefik, version: 3.7.1, gatewayAPI: v1.5.1, channel: standard, rollouts: v1.9.2, focus: core || features}
  - {provider: traefik, version: 3.6.12, gatewayAPI: v1.4.1, kubernetes: v1.33.4, rollouts: v1.8.5, focus: core || features}
  - {provider: traefik, version: 2.11.2, gatewayAPI: v0.7.0, serial: true, focus: core || empty-canary || cluster-without-v1}
  - {provider: envoy, version: 1.9.1, gatewayAPI: v1.7.1, channel: standard, focus: core || features}
  - {provider: envoy, version: 1.9.1, gatewayAPI: v1.2.1, channel: standard, focus: core || features}
  - {provider: istio, version: "1.31", gatewayAPI: v1.4.1, channel: standard, rollouts: v1.7.2, focus: core || features}
  - {provider: kong, version: 3.5.13, gatewayAPI: v1.3.0, channel: standard, focus: core || features || header-lifecycle}
  - {provider: kong, version: 3.1.3, gatewayAPI: v1.4.1, channel: standard, serial: true, focus: neighbours-freeze}
  - {provider: gloo, version: 1.21.13, gatewayAPI: v1.4.1, serial: true, focus: core || features}

  - {provider: gloo, version: 1.22.1, gatewayAPI: v1.4.1, upgradeFrom: {version: 1.21.13}}
  - {provider: traefik, version: 3.7.1, gatewayAPI: v1.6.3, upgradeFrom: {version: 3.6.12}}
  - {provider: traefik, version: 3.6.12, gatewayAPI: v1.6.3, upgradeFrom: {gatewayAPI: v1.4.1}}
  - {provider: traefik, version: 3.7.1, gatewayAPI: v1.6.3, upgradeFrom: {rollouts: v1.8.5}}
  - {provider: traefik, version: 3.7.1, gatewayAPI: v1.6.3, upgradeFrom: {plugin: v0.15.0}}

  - {provider: traefik, version: 3.7.1, gatewayAPI: v1.6.3, channel: standard, focus: core || argo-cd || flux || analysis}
  - {provider: envoy, version: 1.9.1, gatewayAPI: v1.6.3, channel: standard, focus: core || argo-cd || flux || analysis}
  - {provider: istio, version: "1.31", gatewayAPI: v1.6.3, channel: standard, focus: core || analysis}
  - {provider: kong, version: 3.5.13, gatewayAPI: v1.6.3, channel: standard, focus: core || analysis}
  - {provider: contour, version: 1.33.8, gatewayAPI: v1.6.3, channel: standard, focus: core || analysis}

  - {provider: traefik, version: latest, gatewayAPI: v1.7.1}
  - {provider: envoy, version: latest, gatewayAPI: v1.6.3}
  - {provider: istio, version: latest, gatewayAPI: v1.6.3}
  - {provider: kong, version: latest, gatewayAPI: v1.6.3}

# The label "features" has one spec for each row of the table.
grids:
  - {providers: [traefik, envoy, istio, kong, contour, istio-mesh], across: [gatewayAPI], focus: features}
  - {providers: [traefik, envoy, istio, kong], across: [rollouts], focus: features}

knownIssues:
  # Only a spec that sends requests with a header makes this check, so a new one is covered by itself.
  - label: "!core"
    check: header-requests
    provider: envoy
    intermittent: true
    atMost: 10
    features: [Header routes, Sticky by a client's id]
    limit: Up to 10 requests that match a rule can get 503 as it is added or removed.
    reason: >-
      Envoy Gateway gives each rule a cluster of its own, and Envoy takes routes and clusters in separate updates. So a request
      that meets a header rule or a sticky rule just as it is added or removed can get 503.
  - specs: [mirror, mirror-or-refusal]
    check: failed-requests
    provider: envoy
    intermittent: true
    atMost: 10
    limit: Up to 10 ordinary requests can get 503 as a mirror step begins or ends.
    reason: >-
      A mirror rule has a cluster of its own in Envoy, like a header rule, but it serves ordinary requests. One that meets the
      rule just as it is added or removed can get 503.
  - spec: header-lifecycle
    check: neighbour-requests
    provider: envoy
    intermittent: true
    atMost: 10
    limit: Do not append a rule to the route during a canary, or up to 10 requests can get 503 or the wrong backend.
    reason: >-
      Envoy Gateway names a cluster after its rule's index, so a user's rule changes cluster when a rule before it comes
      or goes, such as a header rule, and a request can then get 503. Do not append rules to a route in the middle of a canary.
  - spec: header-lifecycle
    check: wrong-backend
    provider: envoy
    intermittent: true
    atMost: 10
    limit: Do not append a rule to the route during a canary, or up to 10 requests can get 503 or the wrong backend.
    reason: >-
      When a header rule is removed, a user's rule after it takes over another header rule's index, and so its cluster.
      A request with that header can then reach the user's backend. Do not append rules to a route in the middle of a canary.
  - spec: udp
    check: failed-requests
    provider: envoy
    intermittent: true
    atMost: 10
    limit: Up to 10 datagrams can be lost as the weights change.
    reason: >-
      A datagram that is under way when the weights change can be lost. The likely cause is that Envoy ends the
      sessions of a host that leaves the cluster.
  - specs: [experiment, experiment-cut-short, experiment-plugin-killed, experiment-ends-short-of-pods,
      on-demand, undeclared-canary, neighbours-freeze-on-demand, empty-canary-on-demand]
    check: failed-requests
    provider: contour
    intermittent: true
    atMost: 10
    features: [Weighted experiments, "canaryBackend: onDemand"]
    limit: Up to 10 requests can get 503 as a Service joins or leaves a rule. List the canary Service in the rule yourself.
    reason: >-
      Contour sends Envoy routes and clusters on separate streams, in no fixed order. So a request can get 503 just as a Service
      joins or leaves a rule, as an experiment's does, or the canary's with onDemand. List the canary Service in the rule yourself.
  - specs: [tcp, upgrade]
    check: leftovers
    provider: gloo
    # An upgrade has a TCPRoute only on the experimental channel.
    intermittent: true
    features: [TCPRoute]
    limit: List only the stable Service in a TCPRoute, or at rest the route differs from its manifest.
    reason: >-
      Gloo passes a TCPRoute's weight of 0 to Envoy, which rejects the listener and keeps the old split. So the plugin takes
      the canary's reference out whenever it has no weight, also at rest.
  - specs: [neighbours-freeze-declared, neighbours-freeze-on-demand]
    check: neighbour-requests
    provider: gloo
    intermittent: true
    atMost: 33
    features: [Weighted steps and promotion, Other routes stay unharmed]
    limit: Create or delete no Service anywhere during a canary. That can freeze endpoints for 15 s, so that requests fail or reach the wrong revision.
    reason: >-
      Gloo sends no endpoints for a Service that has no pod, as when it is new or about to go. Envoy waits 15 s for them, and takes
      no other cluster meanwhile. Gloo changes a cluster with its Service's selector, so a canary's endpoints wait too.
  - specs: [header-matches, header-fidelity, route-in-another-namespace]
    check: matching
    provider: kong
    features: [Header routes, Sticky by a client's id]
    limit: &kong-ranking A header rule also takes requests for its hostname's longer paths, and sticky is refused beside those. The expressions router avoids that.
    reason: &kong-router >-
      Kong's default router ranks a match with a header above one with a longer path, against the Gateway API. So a request
      that has the step's header reaches the canary, although it is for another rule.
  - spec: shared-route
    check: wrong-backend
    provider: kong
    features: [Header routes]
    limit: *kong-ranking
    reason: *kong-router
  - spec: sticky-grpc
    check: client-sides
    provider: kong
    limit: gRPC calls follow the weights and are not sticky. The expressions router avoids that.
    reason: With the default router, Kong's controller passes a GRPCRoute's header regex on as plain text, which matches nothing.

waivers: []

# Format version 1, with every key. Frozen: every later release must still open it.
version: 1
etcd: v3.6.17
kubernetes:
  - {version: v1.34.3, nodeImage: "kindest/node:v1.34.3"}
  - {version: v1.33.4, nodeImage: "kindest/node:v1.33.4"}
rollouts:
  - version: v1.10.1
    chart: {repo: "https://argoproj.github.io/argo-helm", name: argo-rollouts, version: 2.43.0}
  - version: v1.9.2
    chart: {repo: "https://argoproj.github.io/argo-helm", name: argo-rollouts, version: 2.41.0}
gatewayAPI: [v1.6.3, v1.5.1, v0.7.0]
providers:
  - name: traefik
    releases:
      - version: 3.7.1
        needs: {gatewayAPI: {min: v1.5}, reason: it waits for TLSRoute v1}
        programs: {traefik: 3.7.1}
        charts:
          - {repo: "https://traefik.github.io/charts", name: traefik, version: 41.3.0}
      - version: 2.11.2
        needs: {gatewayAPI: {max: v0.7}, channel: experimental, reason: it waits for v1alpha2}
        programs: {traefik: 2.11.2}
  - name: envoy
    releases:
      - version: 1.10
        programs: {envoy-gateway: v1.10.0}
cells:
  - provider: traefik
    version: 3.7.1
    gatewayAPI: v1.6.3
    required: true
  - {provider: envoy, version: 1.10, rollouts: 1.10, required: true}
  - {provider: traefik, gatewayAPI: v1.5.1, channel: standard, kubernetes: v1.33.4, rollouts: v1.9.2, focus: core}
  - {provider: traefik, version: 2.11.2, gatewayAPI: v0.7.0, serial: true}
  - {provider: traefik, version: latest}
knownIssues:
  - {spec: empty-canary, check: no-failed-requests, provider: traefik, version: 2.11, rollouts: 1.10, reason: it answers 404, intermittent: true}
waivers:
  - {provider: envoy, reason: no runner has it yet, expires: 2027-01-31}

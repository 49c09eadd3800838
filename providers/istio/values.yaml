global:
  # Some charts still name a registry that has been retired.
  hub: docker.io/istio
  tag: "{{ .ChartVersion }}"
  proxy:
    resources:
      requests: {cpu: 300m}
# These hold on the embedded cluster too.
env:
  # A restarted istiod would wait out its own old lease.
  ENABLE_LEADER_ELECTION: "false"
  # At the default of one for each turn of Envoy's event loop, new connections to a busy worker wait for seconds.
  MAX_CONNECTIONS_PER_SOCKET_EVENT_LOOP: "0"
  # An aborted Rollout keeps istiod from pushing for this long. The specs keep old pods for a tenth of the default 30 s,
  # so this is a tenth of its default too.
  PILOT_DEBOUNCE_MAX: 1s
# The counts that analysis.yaml reads.
meshConfig:
  defaultConfig:
    proxyStatsMatcher: {inclusionRegexps: [".*upstream_rq_.*"]}
autoscaleEnabled: false
resources:
  requests: {cpu: 100m, memory: 256Mi}
gatewayClasses:
  istio:
    service:
      spec: {type: ClusterIP}

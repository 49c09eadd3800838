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

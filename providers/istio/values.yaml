global:
  # Some charts still name a registry that has been retired.
  hub: docker.io/istio
  tag: "{{ .ChartVersion }}"
  proxy:
    resources:
      requests: {cpu: 300m}
env:
  # An aborted Rollout keeps istiod from pushing for this long. The specs keep old pods for a tenth of the default 30 s,
  # so this is a tenth of its default too.
  PILOT_DEBOUNCE_MAX: 1s
autoscaleEnabled: false
resources:
  requests: {cpu: 100m, memory: 256Mi}
gatewayClasses:
  istio:
    service:
      spec: {type: ClusterIP}

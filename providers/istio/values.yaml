global:
  # Some charts still name a registry that has been retired.
  hub: docker.io/istio
  tag: "{{ .ChartVersion }}"
  proxy:
    resources:
      requests: {cpu: 300m}
autoscaleEnabled: false
resources:
  requests: {cpu: 100m, memory: 256Mi}
gatewayClasses:
  istio:
    service:
      spec: {type: ClusterIP}

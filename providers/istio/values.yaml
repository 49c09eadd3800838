# Some charts still name a registry that has been retired.
global: {hub: docker.io/istio, tag: "{{ .ChartVersion }}"}
autoscaleEnabled: false
resources:
  requests: {cpu: 100m, memory: 256Mi}
gatewayClasses:
  istio:
    service:
      spec: {type: ClusterIP}

# The CRDs are those of the controller's own version, which may be newer than the chart.
installCRDs: false
controller:
  replicas: 1
  image: {tag: "{{ .Version }}"}
  # With leader election a restarted controller would wait out its own old lease.
  extraArgs: [--leader-elect=false]
  resources:
    requests: {cpu: 100m}
  readinessProbe: {initialDelaySeconds: 0, periodSeconds: 1}
  volumes:
    - name: plugin
      hostPath: {path: /plugins, type: Directory}
  volumeMounts:
    - {name: plugin, mountPath: /plugins, readOnly: true}
  trafficRouterPlugins:
    - {name: argoproj-labs/gatewayAPI, location: "file:///plugins/gatewayapi-plugin"}

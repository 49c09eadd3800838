# The controller's configuration file, on the embedded cluster too.
configInline:
  gateway:
    gatewayRef: {namespace: gateway, name: trueweight}
  # Only failed requests are logged, each with Envoy's reason.
  accesslog-level: critical
contour:
  {{- with .Version }}
  image: {tag: v{{ . }}}
  {{- end }}
  # These hold on the embedded cluster too.
  extraArgs:
    # A restarted controller would wait out its own old lease, and write no status meanwhile.
    - --disable-leader-election
    # Contour exits if a version that it watches is not served.
    - --disable-feature=backendtlspolicies
    {{- if not .Experimental }}
    - --disable-feature=tcproutes
    - --disable-feature=tlsroutes
    {{- end }}
  # The chart's own limits, of 150m and 192Mi, would starve it.
  resources:
    requests: {cpu: 100m}
  readinessProbe: {initialDelaySeconds: 1, periodSeconds: 1, failureThreshold: 10}
  ingressClass: {create: false}
envoy:
  {{- with .Programs.envoy }}
  image: {tag: v{{ . }}}
  {{- end }}
  kind: deployment
  resources:
    requests: {cpu: 300m}
  service: {type: ClusterIP, externalTrafficPolicy: ""}
  # The chart's policy admits only its own two ports, and not those of a Gateway's listeners.
  networkPolicy: {enabled: false}

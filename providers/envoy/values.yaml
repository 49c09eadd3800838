# These would include a Gateway API bundle of the chart's choosing. Envoy Gateway's own come from the chart before.
crds: {enabled: false}
# With one node there are no zones to tell the proxy of.
topologyInjector: {enabled: false}
config:
  # The controller's configuration file, on the embedded cluster too.
  envoyGateway:
    gateway: {controllerName: gateway.envoyproxy.io/gatewayclass-controller}
    logging:
      level: {default: warn}
    extensionApis: {enableEnvoyPatchPolicy: true}
    provider:
      type: Kubernetes
      kubernetes:
        proxyTopologyInjector: {disabled: true}
        # A frozen API server would cost the controller its lease.
        leaderElection: {disable: true}
    envoyProxy:
      provider:
        type: Kubernetes
        kubernetes:
          envoyService: {type: ClusterIP}
          envoyDeployment:
            container:
              resources:
                requests: {cpu: 300m}
      telemetry:
        accessLog: {disable: true}

# These would include a Gateway API bundle of the chart's choosing. Envoy Gateway's own come from the chart before.
crds: {enabled: false}
config:
  envoyGateway:
    extensionApis: {enableEnvoyPatchPolicy: true}
    provider:
      kubernetes:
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

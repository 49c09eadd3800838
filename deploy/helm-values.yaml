# Values for the argo/argo-rollouts Helm chart. Replace the image with the one that you have built and pushed.
controller:
  initContainers:
    - name: copy-gatewayapi-plugin
      image: registry.example.com/gatewayapi-plugin:replace-me
      command: [/bin/sh, -c]
      args: [cp /bin/rollouts-plugin-trafficrouter-gatewayapi /plugins/]
      volumeMounts:
        - name: gatewayapi-plugin
          mountPath: /plugins
  volumes:
    - name: gatewayapi-plugin
      emptyDir: {}
  volumeMounts:
    - name: gatewayapi-plugin
      mountPath: /plugins
  trafficRouterPlugins:
    - name: argoproj-labs/gatewayAPI
      location: file:///plugins/rollouts-plugin-trafficrouter-gatewayapi

providerRBAC:
  providers:
    # Grants the rights on routes.
    gatewayAPI: true
  # Optional: see deploy/rbac.yaml and deploy/rbac-mirror.yaml.
  additionalRules:
    - apiGroups: [discovery.k8s.io]
      resources: [endpointslices]
      verbs: [list]
    - apiGroups: [gateway.networking.k8s.io]
      resources: [gateways, gatewayclasses]
      verbs: [get]

- says: It serves our GatewayClass, and elects no leader
  jq: >-
    object("ConfigMap"; "envoy-gateway-config").data["envoy-gateway.yaml"] | fromyaml
    | .gateway.controllerName == "gateway.envoyproxy.io/gatewayclass-controller" and .provider.kubernetes.leaderElection.disable
- says: The proxy's Service needs no load balancer
  jq: 'object("ConfigMap"; "envoy-gateway-config").data["envoy-gateway.yaml"] | fromyaml | .envoyProxy.provider.kubernetes.envoyService.type == "ClusterIP"'
- says: Its CRDs come too, and know each of our defaults for the proxy
  jq: >-
    (object("CustomResourceDefinition"; "envoyproxies.gateway.envoyproxy.io").spec.versions[0].schema.openAPIV3Schema.properties.spec.properties | keys) as $known
    | object("ConfigMap"; "envoy-gateway-config").data["envoy-gateway.yaml"] | fromyaml | (.envoyProxy | keys) - $known == []

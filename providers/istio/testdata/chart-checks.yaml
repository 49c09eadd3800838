- says: The proxy's Service needs no load balancer
  jq: '[.objects[] | select(.metadata.labels["gateway.istio.io/defaults-for-class"] == "istio") | .data.service | fromyaml] == [{spec: {type: "ClusterIP"}}]'
- says: istiod has its default debounce, and elects no leader
  jq: '.controller | variables | (has("PILOT_DEBOUNCE_MAX") | not) and .ENABLE_LEADER_ELECTION == "false"'
- says: The template from which istiod makes the proxy has our container and label
  jq: >-
    object("ConfigMap"; "istio-sidecar-injector").data.config | fromyaml | .templates["kube-gateway"]
    | contains("- name: istio-proxy") and contains("\"gateway.networking.k8s.io/gateway-name\" .Name")
- says: The proxy's image is upstream's, of the controller's version
  jq: >-
    .controller.image as $image | object("ConfigMap"; "istio-sidecar-injector").data.values | fromyaml | .global
    | $image == "docker.io/istio/pilot:\(.tag)" and .hub == "docker.io/istio"

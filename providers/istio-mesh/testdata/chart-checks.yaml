- says: The client's Deployment is there
  jq: '.proxy != null'
- says: A sidecar can do without iptables
  jq: 'object("ConfigMap"; "istio-sidecar-injector").data.config | contains("sidecar.istio.io/interceptionMode")'

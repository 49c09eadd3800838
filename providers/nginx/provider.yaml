# NGINX Gateway Fabric. The features are those that its source declares.
class: {name: nginx, controller: gateway.nginx.org/nginx-gateway-controller}
features:
  - names: [GRPCRoute, HTTPRouteRequestMirror, HTTPRouteRequestPercentageMirror, https-listener, header-regex, route-status, shared-status, separate-proxy]
  - {names: [TCPRoute, TLSRoute, UDPRoute], channel: experimental}
helm:
  namespace: nginx-gateway
  releases:
    nginx-gateway-fabric: {name: ngf, values: values.yaml}
  controller: {container: nginx-gateway, labels: {app.kubernetes.io/name: nginx-gateway-fabric}}
  # The controller deploys the proxy, beside the Gateway, once that exists.
  proxy: {namespace: gateway, container: nginx, labels: {gateway.networking.k8s.io/gateway-name: trueweight}}
changedSettings:
  - setting: no leader election
    reason: A controller that a spec restarts would wait out its own old lease.

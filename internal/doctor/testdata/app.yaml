# One of many apps. Its route omits the weights.
apiVersion: v1
kind: Service
metadata: {name: APP-stable, namespace: fleet}
spec: {clusterIP: None, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: APP-canary, namespace: fleet}
spec: {clusterIP: None, ports: [{port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: APP, namespace: fleet}
spec:
  parentRefs: [{name: edge, namespace: case-1}]
  hostnames: [APP.example.com]
  rules: [{backendRefs: [{name: APP-stable, port: 80}, {name: APP-canary, port: 80}]}]
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: APP, namespace: fleet}
spec:
  strategy:
    canary:
      stableService: APP-stable
      canaryService: APP-canary
      trafficRouting:
        managedRoutes: [{name: beta}]
        plugins:
          argoproj-labs/gatewayAPI: {httpRoute: APP}
      steps:
        - setWeight: 20
        - setHeaderRoute: {name: beta, match: [{headerName: x, headerValue: {exact: a}}]}
        - setWeight: 50

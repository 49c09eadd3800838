# Clients with the cookie canary=always reach the canary, as with ingress-nginx's canary-by-cookie. The others follow
# the weights. The Gateway API cannot match a cookie, so the step matches the whole Cookie header.
apiVersion: v1
kind: Service
metadata:
  name: demo-stable
spec:
  selector: {app: demo}
  ports:
    - {port: 80, targetPort: http}
---
apiVersion: v1
kind: Service
metadata:
  name: demo-canary
spec:
  selector: {app: demo}
  ports:
    - {port: 80, targetPort: http}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: demo
spec:
  parentRefs:
    - name: gateway
  hostnames: [demo.example.com]
  rules:
    - backendRefs:
        - {name: demo-stable, port: 80, weight: 100}
        - {name: demo-canary, port: 80, weight: 0}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: demo
spec:
  replicas: 4
  selector:
    matchLabels: {app: demo}
  template:
    metadata:
      labels: {app: demo}
    spec:
      containers:
        - name: demo
          image: argoproj/rollouts-demo:blue
          ports:
            - {name: http, containerPort: 8080}
  strategy:
    canary:
      stableService: demo-stable
      canaryService: demo-canary
      trafficRouting:
        managedRoutes:
          - name: opted-in
        plugins:
          argoproj-labs/gatewayAPI:
            httpRoute: demo
      steps:
        - setCanaryScale: {replicas: 1}
        - setHeaderRoute:
            name: opted-in
            match:
              - headerName: Cookie
                headerValue: {regex: "^(.*; *)?canary=always(;.*)?$"}
        - pause: {}
        # Not matchTrafficWeight: the weight is still 0, so that would leave the clients who opted in with no canary pod.
        - setCanaryScale: {weight: 50}
        - setWeight: 50
        - pause: {duration: 5m}

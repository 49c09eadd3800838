# The canary gets a copy of half the GET requests, and its answers are discarded. Needs Argo Rollouts 1.10.
# The plugin refuses the step on a gateway that is not known to mirror: see docs/gateways.md.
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
          - name: shadow
        plugins:
          argoproj-labs/gatewayAPI:
            httpRoute: demo
      steps:
        - setCanaryScale: {replicas: 1}
        - setMirrorRoute:
            name: shadow
            percentage: 50
            match:
              - method: {exact: GET}
        - pause: {}
        - setMirrorRoute: {name: shadow}
        - setCanaryScale: {matchTrafficWeight: true}
        - setWeight: 50
        - pause: {duration: 5m}

# The two Services swap roles at each promotion, so no Service changes pods while it has traffic.
# Needs Argo Rollouts 1.10.
apiVersion: v1
kind: Service
metadata:
  name: demo-ping
spec:
  selector: {app: demo}
  ports:
    - {port: 80, targetPort: http}
---
apiVersion: v1
kind: Service
metadata:
  name: demo-pong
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
        - {name: demo-ping, port: 80, weight: 0}
        - {name: demo-pong, port: 80, weight: 100}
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
      pingPong:
        pingService: demo-ping
        pongService: demo-pong
      trafficRouting:
        plugins:
          argoproj-labs/gatewayAPI:
            httpRoute: demo
      steps:
        - setWeight: 20
        - pause: {}
        - setWeight: 50
        - pause: {duration: 5m}

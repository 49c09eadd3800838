# gRPC, TCP, TLS and UDP in one Rollout. Replace the image with one that serves them.
# Before Gateway API v1.6, use the apiVersion that your cluster serves for each kind. The plugin finds it by itself.
apiVersion: v1
kind: Service
metadata:
  name: demo-stable
spec:
  selector: {app: demo}
  ports:
    - {name: grpc, port: 9090}
    - {name: tcp, port: 9000}
    - {name: tls, port: 8443}
    - {name: udp, port: 5353, protocol: UDP}
---
apiVersion: v1
kind: Service
metadata:
  name: demo-canary
spec:
  selector: {app: demo}
  ports:
    - {name: grpc, port: 9090}
    - {name: tcp, port: 9000}
    - {name: tls, port: 8443}
    - {name: udp, port: 5353, protocol: UDP}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata:
  name: demo
spec:
  parentRefs:
    - name: gateway
  hostnames: [demo.example.com]
  rules:
    - backendRefs:
        - {name: demo-stable, port: 9090, weight: 100}
        - {name: demo-canary, port: 9090, weight: 0}
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata:
  name: demo
spec:
  parentRefs:
    - name: gateway
  rules:
    - backendRefs:
        - {name: demo-stable, port: 9000, weight: 100}
        - {name: demo-canary, port: 9000, weight: 0}
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata:
  name: demo
spec:
  parentRefs:
    - name: gateway
  hostnames: [demo.example.com]
  rules:
    - backendRefs:
        - {name: demo-stable, port: 8443, weight: 100}
        - {name: demo-canary, port: 8443, weight: 0}
---
apiVersion: gateway.networking.k8s.io/v1
kind: UDPRoute
metadata:
  name: demo
spec:
  parentRefs:
    - name: gateway
  rules:
    - backendRefs:
        - {name: demo-stable, port: 5353, weight: 100}
        - {name: demo-canary, port: 5353, weight: 0}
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
          image: registry.example.com/demo:1
          ports:
            - {containerPort: 9090}
            - {containerPort: 9000}
            - {containerPort: 8443}
            - {containerPort: 5353, protocol: UDP}
  strategy:
    canary:
      stableService: demo-stable
      canaryService: demo-canary
      trafficRouting:
        plugins:
          argoproj-labs/gatewayAPI:
            grpcRoute: demo
            tcpRoute: demo
            tlsRoute: demo
            udpRoute: demo
      steps:
        - setWeight: 20
        - pause: {}
        - setWeight: 50
        - pause: {duration: 5m}

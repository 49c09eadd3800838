# A team's manifests with three faults that only a gateway or a plugin shows:
# both Services in one rule, 1% on as many pods as stable has, and a rule with only the canary.
apiVersion: v1
kind: Service
metadata: {namespace: shop, name: checkout-stable}
spec:
  selector: {app: checkout}
  ports: [{port: 80, targetPort: http}]
---
apiVersion: v1
kind: Service
metadata: {namespace: shop, name: checkout-canary}
spec:
  selector: {app: checkout}
  ports: [{port: 80, targetPort: http}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: shop, name: checkout}
spec:
  parentRefs: [{namespace: edge, name: public}]
  hostnames: [shop.example.com]
  rules:
    - matches: [{path: {value: /checkout}}]
      backendRefs:
        - {name: checkout-stable, port: 80, weight: 100}
        - {name: checkout-canary, port: 80, weight: 0}
    - matches: [{path: {value: /preview}}]
      backendRefs: [{name: checkout-canary, port: 80}]
    - backendRefs: [{name: storefront, port: 3000}]
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {namespace: shop, name: checkout}
spec:
  replicas: 10
  selector:
    matchLabels: {app: checkout}
  template:
    metadata:
      labels: {app: checkout}
    spec:
      containers:
        - name: checkout
          image: registry.example.com/checkout:41
          ports: [{name: http, containerPort: 8000}]
  strategy:
    canary:
      stableService: checkout-stable
      canaryService: checkout-canary
      trafficRouting:
        managedRoutes: [{name: testers}]
        plugins:
          argoproj-labs/gatewayAPI:
            httpRoute: checkout
      steps:
        - setCanaryScale: {weight: 100}
        - setWeight: 1
        - pause: {duration: 10m}
        - setWeight: 50
        - analysis:
            templates: [{templateName: error-rate}]

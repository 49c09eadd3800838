# The client of the mesh on kind. The specs are its application, so the pod holds only the sidecar that Istio injects.
apiVersion: networking.istio.io/v1
kind: Sidecar
metadata: {name: client, namespace: gateway}
spec:
  outboundTrafficPolicy: {mode: REGISTRY_ONLY}
  egress:
    - port: {number: 8000, protocol: HTTP_PROXY, name: http}
      bind: 0.0.0.0
      captureMode: NONE
      hosts: ["*/*"]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: client, namespace: gateway}
spec:
  selector:
    matchLabels: {app: client}
  template:
    metadata:
      labels: {app: client, sidecar.istio.io/inject: "true"}
      annotations: {sidecar.istio.io/interceptionMode: NONE, sidecar.istio.io/nativeSidecar: "false"}
    spec:
      containers:
        - {name: istio-proxy, image: auto, imagePullPolicy: IfNotPresent}

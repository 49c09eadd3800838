# A route as the first release left it mid-canary. Never edit or regenerate this file.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  annotations:
    trueweight.github.io/gatewayapi-state: '{"version":1,"rollouts":{"app/shop":{"revision":"v2","changed":"2001-09-09T01:46:40Z","heldSince":"2001-09-09T01:46:40Z","label":{"key":"rollouts.argoproj.io/gatewayapi-canary","value":"in-progress"},"splits":[{"rule":"fcd76169c6ea9a14","added":{"canary":20,"trial":10},"stableWeights":[7]}],"rules":[{"step":"beta","name":"beta","digest":"a7a548dd3862321d"},{"step":"shadow","name":"shadow","digest":"5bad14e707737cfb"}],"rejecting":["Gateway
      app/old"]}}}'
  labels:
    rollouts.argoproj.io/gatewayapi-canary: in-progress
  name: web
  namespace: app
spec:
  rules:
  - backendRefs:
    - group: ""
      kind: Service
      name: stable
      port: 80
      weight: 70
    - group: ""
      kind: Service
      name: canary
      port: 80
      weight: 20
    - group: ""
      kind: Service
      name: trial
      port: 8080
      weight: 10
    matches:
    - method: GET
      path:
        type: PathPrefix
        value: /
      queryParams:
      - name: q
        type: Exact
        value: v
    name: main
  - backendRefs:
    - group: ""
      kind: Service
      name: canary
      port: 80
      weight: 1
    matches:
    - headers:
      - name: x
        type: RegularExpression
        value: ^a.*
      method: GET
      path:
        type: PathPrefix
        value: /
      queryParams:
      - name: q
        type: Exact
        value: v
    name: beta
  - backendRefs:
    - group: ""
      kind: Service
      name: stable
      port: 80
      weight: 70
    - group: ""
      kind: Service
      name: canary
      port: 80
      weight: 20
    - group: ""
      kind: Service
      name: trial
      port: 8080
      weight: 10
    filters:
    - requestMirror:
        backendRef:
          group: ""
          kind: Service
          name: canary
          port: 80
        percent: 50
      type: RequestMirror
    matches:
    - headers:
      - name: "y"
        type: Exact
        value: b
      method: GET
      path:
        type: PathPrefix
        value: /
      queryParams:
      - name: q
        type: Exact
        value: v
    name: shadow

# The plugin of commit be38fb7 wrote this. Never regenerate it.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  annotations:
    trueweight.github.io/gatewayapi-state: '{"version":1,"rollouts":{"app/shop":{"revision":"v2","stable":"stable","canary":"canary","changed":"2001-09-09T01:46:40Z","generation":1,"label":{"key":"rollouts.argoproj.io/gatewayapi-canary","value":"in-progress"},"splits":[{"rule":"fcd76169c6ea9a14","added":{"canary":25},"stableWeights":[7]}],"rules":[{"step":"beta","name":"beta","digest":"b967adb85b32bc5f"},{"step":"sticky","name":"sticky","digest":"f6bf062bd8f4d023","pin":true},{"step":"sticky","name":"sticky-1","digest":"93b90a62361c0be8","pin":true},{"step":"sticky","name":"sticky-2","digest":"2476f103ccd8bf3a","pin":true}]}}}'
  labels:
    rollouts.argoproj.io/gatewayapi-canary: in-progress
  name: web
  namespace: app
spec:
  rules:
  - backendRefs:
    - filters:
      - responseHeaderModifier:
          add:
          - name: Set-Cookie
            value: canary=tw-36a0cef98d23-stable-250000; Path=/; HttpOnly
        type: ResponseHeaderModifier
      group: ""
      kind: Service
      name: stable
      port: 80
      weight: 75
    - filters:
      - responseHeaderModifier:
          add:
          - name: Set-Cookie
            value: canary=tw-36a0cef98d23-canary; Path=/; HttpOnly
        type: ResponseHeaderModifier
      group: ""
      kind: Service
      name: canary
      port: 80
      weight: 25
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
        type: Exact
        value: a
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
      name: canary
      port: 80
      weight: 2
    matches:
    - headers:
      - name: Cookie
        type: RegularExpression
        value: (?i)^(?:.*; *)?canary=(?P<trueweight>tw-36a0cef98d23-canary)(?:;.*)?$
      method: GET
      path:
        type: PathPrefix
        value: /
      queryParams:
      - name: q
        type: Exact
        value: v
    name: sticky
  - backendRefs:
    - group: ""
      kind: Service
      name: stable
      port: 80
      weight: 3
    matches:
    - headers:
      - name: Cookie
        type: RegularExpression
        value: (?i)^(?:.*; *)?canary=(?P<trueweight>tw-36a0cef98d23-stable-(?:250000))(?:;.*)?$
      method: GET
      path:
        type: PathPrefix
        value: /
      queryParams:
      - name: q
        type: Exact
        value: v
    name: sticky-1
  - backendRefs:
    - filters:
      - responseHeaderModifier:
          add:
          - name: Set-Cookie
            value: canary=tw-36a0cef98d23-stable-250000; Path=/; HttpOnly
        type: ResponseHeaderModifier
      group: ""
      kind: Service
      name: stable
      port: 80
      weight: 54610
    - filters:
      - responseHeaderModifier:
          add:
          - name: Set-Cookie
            value: canary=tw-36a0cef98d23-canary; Path=/; HttpOnly
        type: ResponseHeaderModifier
      group: ""
      kind: Service
      name: canary
      port: 80
      weight: 10922
    matches:
    - headers:
      - name: Cookie
        type: RegularExpression
        value: (?i)^(?:.*; *)?canary=(?P<trueweight>tw-36a0cef98d23-stable-100000)(?:;.*)?$
      method: GET
      path:
        type: PathPrefix
        value: /
      queryParams:
      - name: q
        type: Exact
        value: v
    name: sticky-2

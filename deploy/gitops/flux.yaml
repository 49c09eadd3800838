# A Kustomization that heals everything but what the canary of the Rollout "app" changes. See docs/gitops.md.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: app
  namespace: flux-system
spec:
  url: https://git.example.com/app.git
  ref: {branch: main}
  interval: 1m
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: app
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: app}
  targetNamespace: app
  interval: 10m
  prune: true
  ignore:
    - target: {group: gateway.networking.k8s.io, kind: HTTPRoute, name: app}
      paths:
        # The backends of the canary's rule, which is the first here.
        - /spec/rules/0/backendRefs
        # The rule of a header or mirror step. It comes after yours, of which there are four here.
        - /spec/rules/4
        # The plugin's own marks. If one changes while Flux compares, Flux writes the weights from before that change back.
        - /metadata/annotations/trueweight.github.io~1gatewayapi-state
        - /metadata/labels/rollouts.argoproj.io~1gatewayapi-canary
    # The Rollouts controller adds a revision to each selector, and an apply replaces a selector whole.
    - target: {kind: Service, name: app-(stable|canary)}
      paths: [/spec/selector]

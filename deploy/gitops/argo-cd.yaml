# An Application that heals everything but what the canary of the Rollout "app" changes. See docs/gitops.md.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: app
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/app.git
    targetRevision: main
    path: .
  destination:
    server: https://kubernetes.default.svc
    namespace: app
  syncPolicy:
    automated: {selfHeal: true, prune: true}
    syncOptions:
      # Without this, a commit to any other object applies the route too.
      - ApplyOutOfSyncOnly=true
  ignoreDifferences:
    - group: gateway.networking.k8s.io
      kind: HTTPRoute
      name: app
      jqPathExpressions:
        # The stable Service's weight.
        - .spec.rules[].backendRefs[]? | select(.name == "app-stable") | .weight
        # The canary Service, which onDemand adds and removes.
        - .spec.rules[].backendRefs[]? | select(.name == "app-canary")
        # The rules of header and mirror steps: a line for each of the Rollout's managedRoutes.
        - .spec.rules[] | select(.name // "" | test("^beta(-[0-9]+)?$"))
        # With sticky, its rules.
        - .spec.rules[] | select(.name // "" | test("^sticky(-[0-9]+)?$"))
        # With sticky.cookie, the filter that sets the cookie.
        - .spec.rules[].backendRefs[]? | select(.name == "app-stable") | .filters

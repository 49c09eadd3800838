# Two tools that apply the route, and one that applies only other things to its namespace.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: applications.argoproj.io}
spec:
  group: argoproj.io
  names: {kind: Application, plural: applications}
  scope: Namespaced
  versions:
    - {name: v1alpha1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kustomizations.kustomize.toolkit.fluxcd.io}
spec:
  group: kustomize.toolkit.fluxcd.io
  names: {kind: Kustomization, plural: kustomizations}
  scope: Namespaced
  versions:
    - {name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: shop, namespace: default}
spec: {syncPolicy: {automated: {selfHeal: true}}}
status: {resources: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: NS, name: shop}]}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: other, namespace: default}
spec: {destination: {namespace: NS}, syncPolicy: {automated: {selfHeal: true}}}
status: {resources: [{kind: Service, namespace: NS, name: shop}]}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: shop, namespace: default}
spec: {prune: true}
status: {inventory: {entries: [{id: NS_shop_gateway.networking.k8s.io_HTTPRoute, v: v1}]}}

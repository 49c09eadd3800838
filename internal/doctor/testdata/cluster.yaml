# What every test shares.
apiVersion: v1
kind: Node
metadata: {name: node}
status: {nodeInfo: {architecture: amd64, operatingSystem: linux}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: authpolicies.gateway.example}
spec:
  group: gateway.example
  names: {kind: AuthPolicy, plural: authpolicies}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}

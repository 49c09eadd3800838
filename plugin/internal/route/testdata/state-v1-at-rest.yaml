apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: web
  namespace: app
spec:
  rules:
    - name: main
      matches:
        - path: {type: PathPrefix, value: /}
          method: GET
          queryParams: [{type: Exact, name: q, value: v}]
      backendRefs:
        - {group: "", kind: Service, name: stable, port: 80, weight: 7}

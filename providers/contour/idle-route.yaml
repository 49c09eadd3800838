# Contour closes a listener that has no route. This one keeps it open between specs, as on any gateway that is in use.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: keep-listener-open, namespace: gateway}
spec:
  parentRefs:
    - {name: trueweight, sectionName: http}
  hostnames: [idle.invalid]
  rules:
    - filters:
        - {type: RequestRedirect, requestRedirect: {scheme: https}}

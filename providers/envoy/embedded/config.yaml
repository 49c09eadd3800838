apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyGateway
extensionApis: {enableEnvoyPatchPolicy: true}
gateway:
  controllerName: gateway.envoyproxy.io/gatewayclass-controller
logging:
  level: {default: warn}
provider:
  type: Kubernetes
  kubernetes:
    leaderElection: {disable: true}
    proxyTopologyInjector: {disabled: true}

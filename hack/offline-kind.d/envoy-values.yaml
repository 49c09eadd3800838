# The controller names its Envoy by digest, which no stand-in can have.
global:
  images:
    envoyProxy: {image: "docker.io/envoyproxy/envoy:stand-in"}

# The stand-in for Istio's proxy is stock Envoy, which lacks the filter for Istio's own metrics.
telemetry: {enabled: false}

# Scrapes the gateway's proxy on kind. Each of a pod's ports gives the same target, and Prometheus keeps one.
- job_name: gateway
  metrics_path: %q
  kubernetes_sd_configs:
    - role: pod
      namespaces: {names: [%q]}
      selectors: [{role: pod, label: %q}]
  relabel_configs:
    - {source_labels: [__meta_kubernetes_pod_ip], target_label: __address__, replacement: "$1:%d"}

# Scrapes the pods of Rollouts, and gives their series the labels that deploy/analysis.yaml selects by.
- job_name: pods
  metrics_path: /trueweight/metrics
  kubernetes_sd_configs:
    - role: pod
      kubeconfig_file: %q
      selectors: [{role: pod, label: rollouts-pod-template-hash}]
  relabel_configs:
    - {source_labels: [__meta_kubernetes_namespace], target_label: namespace}
    - {source_labels: [__meta_kubernetes_pod_label_rollouts_pod_template_hash], target_label: rollouts_pod_template_hash}

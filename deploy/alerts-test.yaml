# promtool test rules deploy/alerts-test.yaml
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'gatewayapi_plugin_step_held{rollout_namespace="shop", rollout="stuck", reason="RouteUpdateFailed"}', values: 1+0x30}
      - {series: 'gatewayapi_plugin_wanted_weight_ratio{rollout_namespace="shop", rollout="stuck"}', values: 0+0x30}
      - {series: 'gatewayapi_plugin_live_weight_ratio{rollout_namespace="shop", rollout="stuck", route="a"}', values: 0.8+0x30}
      - {series: 'gatewayapi_plugin_step_held{rollout_namespace="shop", rollout="promoted", reason="PropagationDelay"}', values: 1+0x30}
      - {series: 'gatewayapi_plugin_wanted_weight_ratio{rollout_namespace="shop", rollout="promoted"}', values: 0+0x30}
      - {series: 'gatewayapi_plugin_live_weight_ratio{rollout_namespace="shop", rollout="promoted", route="b"}', values: 1+0x30}
      - {series: 'gatewayapi_plugin_wanted_weight_ratio{rollout_namespace="shop", rollout="well"}', values: 0.3+0x30}
      - {series: 'gatewayapi_plugin_live_weight_ratio{rollout_namespace="shop", rollout="well", route="c"}', values: 0.3+0x30}
      - {series: gatewayapi_plugin_drift_repairs_total, values: 0+1x30}
      - {series: gatewayapi_plugin_failed_writes_total, values: 0+6x30}
      - {series: 'gatewayapi_plugin_call_duration_seconds_bucket{method="SetWeight", le="5"}', values: 0+1x30}
      - {series: 'gatewayapi_plugin_call_duration_seconds_bucket{method="SetWeight", le="10"}', values: 0+10x30}
      - {series: 'gatewayapi_plugin_call_duration_seconds_bucket{method="SetWeight", le="+Inf"}', values: 0+10x30}
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 0m
        exp_samples: []
      - expr: count by (alertname, rollout) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="CanaryStepHeld", rollout="stuck"}', value: 1}
          - {labels: '{alertname="CanaryGetsTooMuchTraffic", rollout="stuck"}', value: 1}
          - {labels: '{alertname="CanaryRoutesDrift"}', value: 1}
          - {labels: '{alertname="CanaryRouteWritesFail"}', value: 1}
          - {labels: '{alertname="CanaryPluginSlow"}', value: 1}

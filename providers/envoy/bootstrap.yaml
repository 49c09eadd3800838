# Envoy Gateway keys its configuration by the node's cluster: the Gateway's namespace and name.
node: {id: embedded, cluster: gateway/trueweight}
admin:
  address:
    socket_address: {address: 127.0.0.1, port_value: 19900}
layered_runtime:
  layers:
    - name: static
      static_layer:
        re2.max_program_size.error_level: 4294967295
dynamic_resources:
  ads_config:
    api_type: DELTA_GRPC
    transport_api_version: V3
    set_node_on_first_message_only: true
    grpc_services:
      - envoy_grpc: {cluster_name: xds_cluster}
        retry_policy:
          retry_back_off: {base_interval: 0.2s, max_interval: 1s}
  # With no route there is no cluster, and an Envoy that connects early is never told so. It must not wait for ever.
  cds_config: {ads: {}, resource_api_version: V3, initial_fetch_timeout: 1s}
  lds_config: {ads: {}, resource_api_version: V3, initial_fetch_timeout: 0s}
static_resources:
  clusters:
    - name: xds_cluster
      connect_timeout: 10s
      load_assignment:
        cluster_name: xds_cluster
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    socket_address: {address: 127.0.0.1, port_value: 18000}
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          explicit_http_config: {http2_protocol_options: {}}
      transport_socket:
        name: envoy.transport_sockets.tls
        typed_config:
          "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext
          common_tls_context:
            tls_params: {tls_maximum_protocol_version: TLSv1_3}
            tls_certificates:
              - certificate_chain: {filename: tls.crt}
                private_key: {filename: tls.key}
            validation_context:
              trusted_ca: {filename: ca.crt}
              match_typed_subject_alt_names:
                - {san_type: DNS, matcher: {exact: envoy-gateway}}

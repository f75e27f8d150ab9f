# Written by `a2a-defend manifests envoy`. Needs Envoy 1.36 or later, with V8.
overload_manager:
  resource_monitors:
  - name: envoy.resource_monitors.global_downstream_max_connections
    typed_config:
      "@type": >-
        type.googleapis.com/envoy.extensions.resource_monitors.downstream_connections.v3.DownstreamConnectionsConfig
      max_active_downstream_connections: 50000
static_resources:
  clusters:
  - circuit_breakers:
      thresholds:
      - max_connections: 50000
        max_pending_requests: 50000
        max_requests: 50000
    connect_timeout: 10s
    load_assignment:
      cluster_name: agent
      endpoints:
      - lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: "127.0.0.1"
                port_value: 9999
    name: agent
    typed_extension_protocol_options:
      envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
        "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
        common_http_protocol_options:
          idle_timeout: 4s
        explicit_http_config:
          http_protocol_options: {}
  - circuit_breakers:
      thresholds:
      - max_connections: 50000
        max_pending_requests: 50000
        max_requests: 50000
    connect_timeout: 10s
    load_assignment:
      cluster_name: agent_grpc
      endpoints:
      - lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: "127.0.0.1"
                port_value: 9999
    name: agent_grpc
    typed_extension_protocol_options:
      envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
        "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
        explicit_http_config:
          http2_protocol_options:
            initial_connection_window_size: 268435456
            initial_stream_window_size: 1048576
  listeners:
  - address:
      socket_address:
        address: "127.0.0.1"
        port_value: 8080
    connection_balance_config:
      exact_balance: {}
    enable_reuse_port: false
    filter_chains:
    - filters:
      - name: envoy.filters.network.http_connection_manager
        typed_config:
          "@type": >-
            type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
          access_log:
          - name: envoy.access_loggers.stdout
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.access_loggers.stream.v3.StdoutAccessLog
              log_format:
                omit_empty_values: true
                text_format_source:
                  inline_string: |
                    %FILTER_STATE(wasm.a2a_defend_request:PLAIN)%%FILTER_STATE(wasm.a2a_defend_reply:PLAIN)%
          http2_protocol_options:
            initial_stream_window_size: 68157440
            max_concurrent_streams: 128
          http_filters:
          - name: envoy.filters.http.wasm
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm
              config:
                allow_on_headers_stop_iteration: true
                configuration:
                  "@type": type.googleapis.com/google.protobuf.StringValue
                  value: |
                    {
                      "agent": "server",
                      "envoy": {
                        "holds_headers": true
                      },
                      "mode": "enforce",
                      "tokens": {
                        "issuers": [
                          {
                            "keys": [
                              {
                                "crv": "Ed25519",
                                "kty": "OKP",
                                "x": "REPLACE_WITH_YOUR_ISSUERS_PUBLIC_KEY------A"
                              }
                            ],
                            "name": "a2a-defend"
                          }
                        ]
                      }
                    }
                failure_policy: FAIL_RELOAD
                name: a2a-defend
                vm_config:
                  code:
                    local:
                      filename: dist/a2a-defend.wasm
                  runtime: envoy.wasm.runtime.v8
                  vm_id: a2a-defend
          - name: envoy.filters.http.router
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
              suppress_envoy_headers: true
          request_headers_timeout: 30s
          request_timeout: 300s
          route_config:
            virtual_hosts:
            - domains:
              - "*"
              name: a2a
              routes:
              - match:
                  grpc: {}
                  prefix: /
                request_headers_to_remove:
                - x-envoy-external-address
                route:
                  cluster: agent_grpc
                  host_rewrite_literal: 127.0.0.1:9999
                  timeout: 0s
              - match:
                  prefix: /
                request_headers_to_remove:
                - x-envoy-external-address
                route:
                  cluster: agent
                  host_rewrite_literal: 127.0.0.1:9999
                  timeout: 0s
          server_header_transformation: PASS_THROUGH
          stat_prefix: a2a
          stream_idle_timeout: 86400s
          use_remote_address: true
          xff_num_trusted_hops: 1
    name: a2a
    per_connection_buffer_limit_bytes: 68157440
stats_config:
  stats_tags:
  - regex: ^wasmcustom\.a2a_defend\..*?(\.decision\.([a-z]+))
    tag_name: decision
  - regex: ^wasmcustom\.a2a_defend\..*?(\.phase\.([a-z]+))
    tag_name: phase
  - regex: ^wasmcustom\.a2a_defend\..*?(\.code\.(.+))
    tag_name: code

# Written by `a2a-defend manifests istio`. Needs Istio 1.28 or later.
apiVersion: v1
kind: Namespace
metadata:
  name: a2a-defend
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/part-of: a2a-defend
  name: a2a-defend-ledger
  namespace: a2a-defend
---
apiVersion: v1
data:
  writers.json: |
    [
      {
        "agents": [
          "shop.billing"
        ],
        "identity": "spiffe://cluster.local/ns/shop/sa/waypoint",
        "name": "spiffe://cluster.local/ns/shop/sa/waypoint"
      },
      {
        "identity": "spiffe://cluster.local/*",
        "name": "mesh",
        "own_agent": true
      }
    ]
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/part-of: a2a-defend
  name: a2a-defend-ledger
  namespace: a2a-defend
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/part-of: a2a-defend
  name: a2a-defend-ledger
  namespace: a2a-defend
spec:
  ports:
  - name: http
    port: 9292
  selector:
    app.kubernetes.io/name: a2a-defend-ledger
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  labels:
    app.kubernetes.io/part-of: a2a-defend
  name: a2a-defend-ledger
  namespace: a2a-defend
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: a2a-defend-ledger
  serviceName: a2a-defend-ledger
  template:
    metadata:
      annotations:
        a2a-defend/writers-digest: 3f3fa184b3293e2d4bfbc220e5c9c75f663f4393ff02eef27beed301e3347d27
        proxy.istio.io/config: "{\"proxyHeaders\":{\"forwardedClientCert\":\"SANITIZE_SET\"}}"
      labels:
        app.kubernetes.io/name: a2a-defend-ledger
        istio.io/dataplane-mode: none
        sidecar.istio.io/inject: "true"
    spec:
      automountServiceAccountToken: false
      containers:
      - command:
        - a2a-defend
        - ledger
        - serve
        - --listen
        - 0.0.0.0:9292
        - --writers
        - /etc/a2a-defend/writers.json
        - --state-dir
        - /var/lib/a2a-defend
        - --behind-sidecar
        image: registry.example.com/a2a-defend:0.1.0
        name: ledger
        readinessProbe:
          httpGet:
            path: /healthz
            port: 9292
            scheme: HTTP
        resources:
          requests:
            cpu: 50m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
          runAsUser: 10001
        volumeMounts:
        - mountPath: /etc/a2a-defend
          name: config
        - mountPath: /var/lib/a2a-defend
          name: state
      securityContext:
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: a2a-defend-ledger
      volumes:
      - configMap:
          name: a2a-defend-ledger
        name: config
  volumeClaimTemplates:
  - metadata:
      name: state
    spec:
      accessModes:
      - ReadWriteOnce
      resources:
        requests:
          storage: 10Gi
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  labels:
    app.kubernetes.io/part-of: a2a-defend
  name: a2a-defend-ledger
  namespace: a2a-defend
spec:
  ingress:
  - from:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: shop
      podSelector:
        matchLabels:
          gateway.networking.k8s.io/gateway-name: waypoint
    - namespaceSelector: {}
      podSelector:
        matchLabels:
          a2a-defend: enabled
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: a2a-defend
      podSelector:
        matchLabels:
          app.kubernetes.io/name: a2a-defend-egress
    ports:
    - port: 9292
      protocol: TCP
    - port: 15008
      protocol: TCP
  - from:
    - namespaceSelector: {}
    ports:
    - port: 9192
      protocol: TCP
    - port: 15020
      protocol: TCP
    - port: 15090
      protocol: TCP
  podSelector:
    matchLabels:
      app.kubernetes.io/name: a2a-defend-ledger
  policyTypes:
  - Ingress
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/part-of: a2a-defend
  name: a2a-defend-egress
  namespace: a2a-defend
---
apiVersion: v1
data:
  envoy.json: "{\"static_resources\":{\"clusters\":[{\"circuit_breakers\":{\"thresholds\":[{\"max_connections\":50000,\"max_pending_requests\":50000,\"max_requests\":50000}]},\"connect_timeout\":\"10s\",\"load_assignment\":{\"cluster_name\":\"egress_validator\",\"endpoints\":[{\"lb_endpoints\":[{\"endpoint\":{\"address\":{\"socket_address\":{\"address\":\"127.0.0.1\",\"port_value\":9191}}}}]}]},\"name\":\"egress_validator\",\"typed_extension_protocol_options\":{\"envoy.extensions.upstreams.http.v3.HttpProtocolOptions\":{\"@type\":\"type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions\",\"explicit_http_config\":{\"http2_protocol_options\":{}}}}},{\"circuit_breakers\":{\"thresholds\":[{\"max_connections\":50000,\"max_pending_requests\":50000,\"max_requests\":50000}]},\"connect_timeout\":\"10s\",\"lb_policy\":\"CLUSTER_PROVIDED\",\"name\":\"egress_plain\",\"type\":\"ORIGINAL_DST\",\"typed_extension_protocol_options\":{\"envoy.extensions.upstreams.http.v3.HttpProtocolOptions\":{\"@type\":\"type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions\",\"common_http_protocol_options\":{\"idle_timeout\":\"4s\"},\"explicit_http_config\":{\"http_protocol_options\":{}}}}},{\"circuit_breakers\":{\"thresholds\":[{\"max_connections\":50000,\"max_pending_requests\":50000,\"max_requests\":50000}]},\"connect_timeout\":\"10s\",\"lb_policy\":\"CLUSTER_PROVIDED\",\"name\":\"egress_tls\",\"transport_socket\":{\"name\":\"envoy.transport_sockets.tls\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext\",\"common_tls_context\":{\"tls_params\":{\"tls_maximum_protocol_version\":\"TLSv1_3\"},\"validation_context\":{\"trusted_ca\":{\"filename\":\"/etc/ssl/certs/ca-certificates.crt\"}}},\"max_session_keys\":0}},\"type\":\"ORIGINAL_DST\",\"typed_extension_protocol_options\":{\"envoy.extensions.upstreams.http.v3.HttpProtocolOptions\":{\"@type\":\"type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions\",\"common_http_protocol_options\":{\"idle_timeout\":\"4s\"},\"explicit_http_config\":{\"http_protocol_options\":{}},\"upstream_http_protocol_options\":{\"auto_san_validation\":true,\"auto_sni\":true}}}},{\"circuit_breakers\":{\"thresholds\":[{\"max_connections\":50000,\"max_pending_requests\":50000,\"max_requests\":50000}]},\"load_assignment\":{\"cluster_name\":\"egress_listener\",\"endpoints\":[{\"lb_endpoints\":[{\"endpoint\":{\"address\":{\"socket_address\":{\"address\":\"127.0.0.1\",\"port_value\":15080}}}}]}]},\"name\":\"egress_listener\"}],\"listeners\":[{\"address\":{\"socket_address\":{\"address\":\"0.0.0.0\",\"port_value\":15080}},\"connection_balance_config\":{\"exact_balance\":{}},\"enable_reuse_port\":false,\"filter_chains\":[{\"filter_chain_match\":{\"destination_port\":15080},\"filters\":[{\"name\":\"envoy.filters.network.rbac\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.filters.network.rbac.v3.RBAC\",\"rules\":{\"action\":\"ALLOW\",\"policies\":{\"only\":{\"permissions\":[{\"any\":true}],\"principals\":[{\"or_ids\":{\"ids\":[{\"direct_remote_ip\":{\"address_prefix\":\"127.0.0.6\",\"prefix_len\":32}},{\"direct_remote_ip\":{\"address_prefix\":\"127.0.0.1\",\"prefix_len\":32}}]}}]}}},\"stat_prefix\":\"egress\"}},{\"name\":\"envoy.filters.network.http_connection_manager\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager\",\"access_log\":[{\"filter\":{\"and_filter\":{\"filters\":[{\"status_code_filter\":{\"comparison\":{\"op\":\"GE\",\"value\":{\"default_value\":400,\"runtime_key\":\"a2a_defend.egress_error\"}}}},{\"extension_filter\":{\"name\":\"envoy.access_loggers.extension_filters.cel\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.access_loggers.filters.cel.v3.ExpressionFilter\",\"expression\":\"response.code_details.startsWith('ext_authz_error')\"}}}]}},\"name\":\"envoy.access_loggers.stderr\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.access_loggers.stream.v3.StderrAccessLog\",\"log_format\":{\"json_format\":{\"code\":\"egress.validator_unavailable\",\"decision\":\"deny\",\"target\":\"%REQ(:AUTHORITY)%\"}}}},{\"filter\":{\"and_filter\":{\"filters\":[{\"status_code_filter\":{\"comparison\":{\"op\":\"GE\",\"value\":{\"default_value\":400,\"runtime_key\":\"a2a_defend.egress_error\"}}}},{\"extension_filter\":{\"name\":\"envoy.access_loggers.extension_filters.cel\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.access_loggers.filters.cel.v3.ExpressionFilter\",\"expression\":\"response.code_details.startsWith('rbac_access_denied')\"}}}]}},\"name\":\"envoy.access_loggers.stderr\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.access_loggers.stream.v3.StderrAccessLog\",\"log_format\":{\"json_format\":{\"code\":\"egress.pin_rejected\",\"decision\":\"deny\",\"target\":\"%REQ(:AUTHORITY)%\"}}}},{\"filter\":{\"and_filter\":{\"filters\":[{\"status_code_filter\":{\"comparison\":{\"op\":\"GE\",\"value\":{\"default_value\":400,\"runtime_key\":\"a2a_defend.egress_error\"}}}},{\"extension_filter\":{\"name\":\"envoy.access_loggers.extension_filters.cel\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.access_loggers.filters.cel.v3.ExpressionFilter\",\"expression\":\"response.code_details.startsWith('upstream_reset_before_response_started')\"}}}]}},\"name\":\"envoy.access_loggers.stderr\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.access_loggers.stream.v3.StderrAccessLog\",\"log_format\":{\"json_format\":{\"code\":\"egress.unreachable\",\"decision\":\"deny\",\"target\":\"%REQ(:AUTHORITY)%\"}}}}],\"generate_request_id\":false,\"http_filters\":[{\"name\":\"envoy.filters.http.ext_authz\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz\",\"disallowed_headers\":{\"patterns\":[{\"exact\":\"authorization\"},{\"exact\":\"cookie\"},{\"exact\":\"x-a2a-notification-token\"}]},\"grpc_service\":{\"envoy_grpc\":{\"cluster_name\":\"egress_validator\"},\"timeout\":\"5s\"},\"status_on_error\":{\"code\":503}}},{\"name\":\"envoy.filters.http.set_filter_state\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.filters.http.set_filter_state.v3.Config\",\"on_request_headers\":[{\"format_string\":{\"omit_empty_values\":true,\"text_format_source\":{\"inline_string\":\"%DYNAMIC_METADATA(envoy.filters.http.ext_authz:address)%\"}},\"object_key\":\"envoy.network.transport_socket.original_dst_address\",\"skip_if_empty\":true}]}},{\"name\":\"envoy.filters.http.rbac\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC\",\"rules\":{\"action\":\"ALLOW\",\"policies\":{\"only\":{\"permissions\":[{\"any\":true}],\"principals\":[{\"and_ids\":{\"ids\":[{\"not_id\":{\"filter_state\":{\"address_match\":{\"ranges\":[{\"address_prefix\":\"169.254.169.254\",\"prefix_len\":32},{\"address_prefix\":\"64:ff9b::a9fe:a9fe\",\"prefix_len\":128},{\"address_prefix\":\"169.254.170.2\",\"prefix_len\":32},{\"address_prefix\":\"64:ff9b::a9fe:aa02\",\"prefix_len\":128},{\"address_prefix\":\"169.254.170.23\",\"prefix_len\":32},{\"address_prefix\":\"64:ff9b::a9fe:aa17\",\"prefix_len\":128},{\"address_prefix\":\"169.254.0.23\",\"prefix_len\":32},{\"address_prefix\":\"64:ff9b::a9fe:17\",\"prefix_len\":128},{\"address_prefix\":\"100.100.100.200\",\"prefix_len\":32},{\"address_prefix\":\"64:ff9b::6464:64c8\",\"prefix_len\":128},{\"address_prefix\":\"168.63.129.16\",\"prefix_len\":32},{\"address_prefix\":\"64:ff9b::a83f:8110\",\"prefix_len\":128},{\"address_prefix\":\"192.0.0.192\",\"prefix_len\":32},{\"address_prefix\":\"64:ff9b::c000:c0\",\"prefix_len\":128},{\"address_prefix\":\"fd00:ec2::254\",\"prefix_len\":128},{\"address_prefix\":\"fd00:ec2::23\",\"prefix_len\":128},{\"address_prefix\":\"fd20:ce::254\",\"prefix_len\":128},{\"address_prefix\":\"::ffff:0.0.0.0\",\"prefix_len\":96}]},\"key\":\"envoy.network.transport_socket.original_dst_address\"}}},{\"or_ids\":{\"ids\":[{\"and_ids\":{\"ids\":[{\"filter_state\":{\"address_match\":{\"ranges\":[{\"address_prefix\":\"0.0.0.0\",\"prefix_len\":0},{\"address_prefix\":\"::\",\"prefix_len\":0}]},\"key\":\"envoy.network.transport_socket.original_dst_address\"}},{\"not_id\":{\"filter_state\":{\"address_match\":{\"ranges\":[{\"address_prefix\":\"0.0.0.0\",\"prefix_len\":8},{\"address_prefix\":\"64:ff9b::\",\"prefix_len\":104},{\"address_prefix\":\"10.0.0.0\",\"prefix_len\":8},{\"address_prefix\":\"64:ff9b::a00:0\",\"prefix_len\":104},{\"address_prefix\":\"100.64.0.0\",\"prefix_len\":10},{\"address_prefix\":\"64:ff9b::6440:0\",\"prefix_len\":106},{\"address_prefix\":\"127.0.0.0\",\"prefix_len\":8},{\"address_prefix\":\"64:ff9b::7f00:0\",\"prefix_len\":104},{\"address_prefix\":\"169.254.0.0\",\"prefix_len\":16},{\"address_prefix\":\"64:ff9b::a9fe:0\",\"prefix_len\":112},{\"address_prefix\":\"172.16.0.0\",\"prefix_len\":12},{\"address_prefix\":\"64:ff9b::ac10:0\",\"prefix_len\":108},{\"address_prefix\":\"192.0.0.0\",\"prefix_len\":24},{\"address_prefix\":\"64:ff9b::c000:0\",\"prefix_len\":120},{\"address_prefix\":\"192.0.2.0\",\"prefix_len\":24},{\"address_prefix\":\"64:ff9b::c000:200\",\"prefix_len\":120},{\"address_prefix\":\"192.31.196.0\",\"prefix_len\":24},{\"address_prefix\":\"64:ff9b::c01f:c400\",\"prefix_len\":120},{\"address_prefix\":\"192.52.193.0\",\"prefix_len\":24},{\"address_prefix\":\"64:ff9b::c034:c100\",\"prefix_len\":120},{\"address_prefix\":\"192.88.99.0\",\"prefix_len\":24},{\"address_prefix\":\"64:ff9b::c058:6300\",\"prefix_len\":120},{\"address_prefix\":\"192.168.0.0\",\"prefix_len\":16},{\"address_prefix\":\"64:ff9b::c0a8:0\",\"prefix_len\":112},{\"address_prefix\":\"192.175.48.0\",\"prefix_len\":24},{\"address_prefix\":\"64:ff9b::c0af:3000\",\"prefix_len\":120},{\"address_prefix\":\"198.18.0.0\",\"prefix_len\":15},{\"address_prefix\":\"64:ff9b::c612:0\",\"prefix_len\":111},{\"address_prefix\":\"198.51.100.0\",\"prefix_len\":24},{\"address_prefix\":\"64:ff9b::c633:6400\",\"prefix_len\":120},{\"address_prefix\":\"203.0.113.0\",\"prefix_len\":24},{\"address_prefix\":\"64:ff9b::cb00:7100\",\"prefix_len\":120},{\"address_prefix\":\"224.0.0.0\",\"prefix_len\":4},{\"address_prefix\":\"64:ff9b::e000:0\",\"prefix_len\":100},{\"address_prefix\":\"240.0.0.0\",\"prefix_len\":4},{\"address_prefix\":\"64:ff9b::f000:0\",\"prefix_len\":100},{\"address_prefix\":\"::\",\"prefix_len\":10},{\"address_prefix\":\"40::\",\"prefix_len\":11},{\"address_prefix\":\"60::\",\"prefix_len\":14},{\"address_prefix\":\"64::\",\"prefix_len\":17},{\"address_prefix\":\"64:8000::\",\"prefix_len\":18},{\"address_prefix\":\"64:c000::\",\"prefix_len\":19},{\"address_prefix\":\"64:e000::\",\"prefix_len\":20},{\"address_prefix\":\"64:f000::\",\"prefix_len\":21},{\"address_prefix\":\"64:f800::\",\"prefix_len\":22},{\"address_prefix\":\"64:fc00::\",\"prefix_len\":23},{\"address_prefix\":\"64:fe00::\",\"prefix_len\":24},{\"address_prefix\":\"64:ff00::\",\"prefix_len\":25},{\"address_prefix\":\"64:ff80::\",\"prefix_len\":28},{\"address_prefix\":\"64:ff90::\",\"prefix_len\":29},{\"address_prefix\":\"64:ff98::\",\"prefix_len\":31},{\"address_prefix\":\"64:ff9a::\",\"prefix_len\":32},{\"address_prefix\":\"64:ff9b::1:0:0\",\"prefix_len\":96},{\"address_prefix\":\"64:ff9b::2:0:0\",\"prefix_len\":95},{\"address_prefix\":\"64:ff9b::4:0:0\",\"prefix_len\":94},{\"address_prefix\":\"64:ff9b::8:0:0\",\"prefix_len\":93},{\"address_prefix\":\"64:ff9b::10:0:0\",\"prefix_len\":92},{\"address_prefix\":\"64:ff9b::20:0:0\",\"prefix_len\":91},{\"address_prefix\":\"64:ff9b::40:0:0\",\"prefix_len\":90},{\"address_prefix\":\"64:ff9b::80:0:0\",\"prefix_len\":89},{\"address_prefix\":\"64:ff9b::100:0:0\",\"prefix_len\":88},{\"address_prefix\":\"64:ff9b::200:0:0\",\"prefix_len\":87},{\"address_prefix\":\"64:ff9b::400:0:0\",\"prefix_len\":86},{\"address_prefix\":\"64:ff9b::800:0:0\",\"prefix_len\":85},{\"address_prefix\":\"64:ff9b::1000:0:0\",\"prefix_len\":84},{\"address_prefix\":\"64:ff9b::2000:0:0\",\"prefix_len\":83},{\"address_prefix\":\"64:ff9b::4000:0:0\",\"prefix_len\":82},{\"address_prefix\":\"64:ff9b::8000:0:0\",\"prefix_len\":81},{\"address_prefix\":\"64:ff9b:0:0:1::\",\"prefix_len\":80},{\"address_prefix\":\"64:ff9b:0:0:2::\",\"prefix_len\":79},{\"address_prefix\":\"64:ff9b:0:0:4::\",\"prefix_len\":78},{\"address_prefix\":\"64:ff9b:0:0:8::\",\"prefix_len\":77},{\"address_prefix\":\"64:ff9b:0:0:10::\",\"prefix_len\":76},{\"address_prefix\":\"64:ff9b:0:0:20::\",\"prefix_len\":75},{\"address_prefix\":\"64:ff9b:0:0:40::\",\"prefix_len\":74},{\"address_prefix\":\"64:ff9b:0:0:80::\",\"prefix_len\":73},{\"address_prefix\":\"64:ff9b:0:0:100::\",\"prefix_len\":72},{\"address_prefix\":\"64:ff9b:0:0:200::\",\"prefix_len\":71},{\"address_prefix\":\"64:ff9b:0:0:400::\",\"prefix_len\":70},{\"address_prefix\":\"64:ff9b:0:0:800::\",\"prefix_len\":69},{\"address_prefix\":\"64:ff9b:0:0:1000::\",\"prefix_len\":68},{\"address_prefix\":\"64:ff9b:0:0:2000::\",\"prefix_len\":67},{\"address_prefix\":\"64:ff9b:0:0:4000::\",\"prefix_len\":66},{\"address_prefix\":\"64:ff9b:0:0:8000::\",\"prefix_len\":65},{\"address_prefix\":\"64:ff9b:0:1::\",\"prefix_len\":64},{\"address_prefix\":\"64:ff9b:0:2::\",\"prefix_len\":63},{\"address_prefix\":\"64:ff9b:0:4::\",\"prefix_len\":62},{\"address_prefix\":\"64:ff9b:0:8::\",\"prefix_len\":61},{\"address_prefix\":\"64:ff9b:0:10::\",\"prefix_len\":60},{\"address_prefix\":\"64:ff9b:0:20::\",\"prefix_len\":59},{\"address_prefix\":\"64:ff9b:0:40::\",\"prefix_len\":58},{\"address_prefix\":\"64:ff9b:0:80::\",\"prefix_len\":57},{\"address_prefix\":\"64:ff9b:0:100::\",\"prefix_len\":56},{\"address_prefix\":\"64:ff9b:0:200::\",\"prefix_len\":55},{\"address_prefix\":\"64:ff9b:0:400::\",\"prefix_len\":54},{\"address_prefix\":\"64:ff9b:0:800::\",\"prefix_len\":53},{\"address_prefix\":\"64:ff9b:0:1000::\",\"prefix_len\":52},{\"address_prefix\":\"64:ff9b:0:2000::\",\"prefix_len\":51},{\"address_prefix\":\"64:ff9b:0:4000::\",\"prefix_len\":50},{\"address_prefix\":\"64:ff9b:0:8000::\",\"prefix_len\":49},{\"address_prefix\":\"64:ff9b:1::\",\"prefix_len\":48},{\"address_prefix\":\"64:ff9b:2::\",\"prefix_len\":47},{\"address_prefix\":\"64:ff9b:4::\",\"prefix_len\":46},{\"address_prefix\":\"64:ff9b:8::\",\"prefix_len\":45},{\"address_prefix\":\"64:ff9b:10::\",\"prefix_len\":44},{\"address_prefix\":\"64:ff9b:20::\",\"prefix_len\":43},{\"address_prefix\":\"64:ff9b:40::\",\"prefix_len\":42},{\"address_prefix\":\"64:ff9b:80::\",\"prefix_len\":41},{\"address_prefix\":\"64:ff9b:100::\",\"prefix_len\":40},{\"address_prefix\":\"64:ff9b:200::\",\"prefix_len\":39},{\"address_prefix\":\"64:ff9b:400::\",\"prefix_len\":38},{\"address_prefix\":\"64:ff9b:800::\",\"prefix_len\":37},{\"address_prefix\":\"64:ff9b:1000::\",\"prefix_len\":36},{\"address_prefix\":\"64:ff9b:2000::\",\"prefix_len\":35},{\"address_prefix\":\"64:ff9b:4000::\",\"prefix_len\":34},{\"address_prefix\":\"64:ff9b:8000::\",\"prefix_len\":33},{\"address_prefix\":\"64:ff9c::\",\"prefix_len\":30},{\"address_prefix\":\"64:ffa0::\",\"prefix_len\":27},{\"address_prefix\":\"64:ffc0::\",\"prefix_len\":26},{\"address_prefix\":\"65::\",\"prefix_len\":16},{\"address_prefix\":\"66::\",\"prefix_len\":15},{\"address_prefix\":\"68::\",\"prefix_len\":13},{\"address_prefix\":\"70::\",\"prefix_len\":12},{\"address_prefix\":\"80::\",\"prefix_len\":9},{\"address_prefix\":\"100::\",\"prefix_len\":8},{\"address_prefix\":\"200::\",\"prefix_len\":7},{\"address_prefix\":\"400::\",\"prefix_len\":6},{\"address_prefix\":\"800::\",\"prefix_len\":5},{\"address_prefix\":\"1000::\",\"prefix_len\":4},{\"address_prefix\":\"2001::\",\"prefix_len\":23},{\"address_prefix\":\"2001:db8::\",\"prefix_len\":32},{\"address_prefix\":\"2002::\",\"prefix_len\":16},{\"address_prefix\":\"2620:4f:8000::\",\"prefix_len\":48},{\"address_prefix\":\"3ffe::\",\"prefix_len\":16},{\"address_prefix\":\"3fff::\",\"prefix_len\":20},{\"address_prefix\":\"4000::\",\"prefix_len\":2},{\"address_prefix\":\"8000::\",\"prefix_len\":1}]},\"key\":\"envoy.network.transport_socket.original_dst_address\"}}}]}}]}}]}}]}}}}},{\"name\":\"envoy.filters.http.router\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.filters.http.router.v3.Router\",\"suppress_envoy_headers\":true}}],\"http_protocol_options\":{\"accept_http_10\":true},\"local_reply_config\":{\"mappers\":[{\"body\":{\"inline_string\":\"egress.validator_unavailable: the validator did not answer. Retry; if it persists, check that the egress validator is running.\"},\"filter\":{\"extension_filter\":{\"name\":\"envoy.access_loggers.extension_filters.cel\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.access_loggers.filters.cel.v3.ExpressionFilter\",\"expression\":\"response.code_details.startsWith('ext_authz_error')\"}}},\"headers_to_add\":[{\"append_action\":\"OVERWRITE_IF_EXISTS_OR_ADD\",\"header\":{\"key\":\"x-a2a-defend-reason\",\"value\":\"egress.validator_unavailable\"}},{\"append_action\":\"OVERWRITE_IF_EXISTS_OR_ADD\",\"header\":{\"key\":\"retry-after\",\"value\":\"1\"}}]},{\"body\":{\"inline_string\":\"egress.pin_rejected: the pinned address is not permitted. Envoy's own check refused the validator's address: generate its configuration from the validator's policy.\"},\"filter\":{\"extension_filter\":{\"name\":\"envoy.access_loggers.extension_filters.cel\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.access_loggers.filters.cel.v3.ExpressionFilter\",\"expression\":\"response.code_details.startsWith('rbac_access_denied')\"}}},\"headers_to_add\":[{\"append_action\":\"OVERWRITE_IF_EXISTS_OR_ADD\",\"header\":{\"key\":\"x-a2a-defend-reason\",\"value\":\"egress.pin_rejected\"}}]},{\"body\":{\"inline_string\":\"egress.unreachable: the connection or its handshake failed. Check that the receiver is up, and has a certificate for its name.\"},\"filter\":{\"extension_filter\":{\"name\":\"envoy.access_loggers.extension_filters.cel\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.access_loggers.filters.cel.v3.ExpressionFilter\",\"expression\":\"response.code_details.startsWith('upstream_reset_before_response_started')\"}}},\"headers_to_add\":[{\"append_action\":\"OVERWRITE_IF_EXISTS_OR_ADD\",\"header\":{\"key\":\"x-a2a-defend-reason\",\"value\":\"egress.unreachable\"}},{\"append_action\":\"OVERWRITE_IF_EXISTS_OR_ADD\",\"header\":{\"key\":\"retry-after\",\"value\":\"1\"}}]}]},\"request_headers_timeout\":\"30s\",\"route_config\":{\"virtual_hosts\":[{\"domains\":[\"*\"],\"name\":\"egress\",\"routes\":[{\"match\":{\"connect_matcher\":{}},\"route\":{\"cluster\":\"egress_plain\",\"timeout\":\"0s\",\"upgrade_configs\":[{\"connect_config\":{},\"upgrade_type\":\"CONNECT\"}]}},{\"match\":{\"headers\":[{\"name\":\":scheme\",\"string_match\":{\"exact\":\"https\"}}],\"prefix\":\"/\"},\"route\":{\"cluster\":\"egress_tls\",\"timeout\":\"0s\"}},{\"match\":{\"prefix\":\"/\"},\"route\":{\"cluster\":\"egress_plain\",\"timeout\":\"0s\"}}]}]},\"server_header_transformation\":\"PASS_THROUGH\",\"stat_prefix\":\"egress\",\"stream_idle_timeout\":\"3600s\",\"strip_trailing_host_dot\":true,\"upgrade_configs\":[{\"upgrade_type\":\"CONNECT\"}]}}]},{\"filter_chain_match\":{\"destination_port\":15080,\"transport_protocol\":\"tls\"},\"filters\":[{\"name\":\"envoy.filters.network.rbac\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.filters.network.rbac.v3.RBAC\",\"rules\":{\"action\":\"ALLOW\",\"policies\":{\"only\":{\"permissions\":[{\"any\":true}],\"principals\":[{\"or_ids\":{\"ids\":[{\"direct_remote_ip\":{\"address_prefix\":\"127.0.0.6\",\"prefix_len\":32}},{\"direct_remote_ip\":{\"address_prefix\":\"127.0.0.1\",\"prefix_len\":32}}]}}]}}},\"stat_prefix\":\"egress\"}},{\"name\":\"envoy.filters.network.tcp_proxy\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.filters.network.tcp_proxy.v3.TcpProxy\",\"cluster\":\"egress_listener\",\"stat_prefix\":\"egress_sni\",\"tunneling_config\":{\"hostname\":\"%REQUESTED_SERVER_NAME%:443\"}}}]},{\"filter_chain_match\":{\"transport_protocol\":\"tls\"},\"filters\":[{\"name\":\"envoy.filters.network.rbac\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.filters.network.rbac.v3.RBAC\",\"rules\":{\"action\":\"ALLOW\",\"policies\":{\"only\":{\"permissions\":[{\"any\":true}],\"principals\":[{\"or_ids\":{\"ids\":[{\"direct_remote_ip\":{\"address_prefix\":\"127.0.0.6\",\"prefix_len\":32}},{\"direct_remote_ip\":{\"address_prefix\":\"127.0.0.1\",\"prefix_len\":32}}]}}]}}},\"stat_prefix\":\"egress\"}},{\"name\":\"envoy.filters.network.tcp_proxy\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.filters.network.tcp_proxy.v3.TcpProxy\",\"cluster\":\"egress_listener\",\"stat_prefix\":\"egress_sni\",\"tunneling_config\":{\"hostname\":\"%REQUESTED_SERVER_NAME%:%DOWNSTREAM_LOCAL_PORT%\"}}}]},{\"filter_chain_match\":{},\"filters\":[{\"name\":\"envoy.filters.network.rbac\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.filters.network.rbac.v3.RBAC\",\"rules\":{\"action\":\"ALLOW\",\"policies\":{\"only\":{\"permissions\":[{\"any\":true}],\"principals\":[{\"or_ids\":{\"ids\":[{\"direct_remote_ip\":{\"address_prefix\":\"127.0.0.6\",\"prefix_len\":32}},{\"direct_remote_ip\":{\"address_prefix\":\"127.0.0.1\",\"prefix_len\":32}}]}}]}}},\"stat_prefix\":\"egress\"}},{\"name\":\"envoy.filters.network.http_connection_manager\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager\",\"access_log\":[{\"filter\":{\"and_filter\":{\"filters\":[{\"status_code_filter\":{\"comparison\":{\"op\":\"GE\",\"value\":{\"default_value\":400,\"runtime_key\":\"a2a_defend.egress_error\"}}}},{\"extension_filter\":{\"name\":\"envoy.access_loggers.extension_filters.cel\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.access_loggers.filters.cel.v3.ExpressionFilter\",\"expression\":\"response.code_details.startsWith('ext_authz_error')\"}}}]}},\"name\":\"envoy.access_loggers.stderr\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.access_loggers.stream.v3.StderrAccessLog\",\"log_format\":{\"json_format\":{\"code\":\"egress.validator_unavailable\",\"decision\":\"deny\",\"target\":\"%REQ(:AUTHORITY)%\"}}}},{\"filter\":{\"and_filter\":{\"filters\":[{\"status_code_filter\":{\"comparison\":{\"op\":\"GE\",\"value\":{\"default_value\":400,\"runtime_key\":\"a2a_defend.egress_error\"}}}},{\"extension_filter\":{\"name\":\"envoy.access_loggers.extension_filters.cel\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.access_loggers.filters.cel.v3.ExpressionFilter\",\"expression\":\"response.code_details.startsWith('rbac_access_denied')\"}}}]}},\"name\":\"envoy.access_loggers.stderr\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.access_loggers.stream.v3.StderrAccessLog\",\"log_format\":{\"json_format\":{\"code\":\"egress.pin_rejected\",\"decision\":\"deny\",\"target\":\"%REQ(:AUTHORITY)%\"}}}},{\"filter\":{\"and_filter\":{\"filters\":[{\"status_code_filter\":{\"comparison\":{\"op\":\"GE\",\"value\":{\"default_value\":400,\"runtime_key\":\"a2a_defend.egress_error\"}}}},{\"extension_filter\":{\"name\":\"envoy.access_loggers.extension_filters.cel\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.access_loggers.filters.cel.v3.ExpressionFilter\",\"expression\":\"response.code_details.startsWith('upstream_reset_before_response_started')\"}}}]}},\"name\":\"envoy.access_loggers.stderr\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.access_loggers.stream.v3.StderrAccessLog\",\"log_format\":{\"json_format\":{\"code\":\"egress.unreachable\",\"decision\":\"deny\",\"target\":\"%REQ(:AUTHORITY)%\"}}}}],\"generate_request_id\":false,\"http_filters\":[{\"name\":\"envoy.filters.http.ext_authz\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz\",\"disallowed_headers\":{\"patterns\":[{\"exact\":\"authorization\"},{\"exact\":\"cookie\"},{\"exact\":\"x-a2a-notification-token\"}]},\"grpc_service\":{\"envoy_grpc\":{\"cluster_name\":\"egress_validator\"},\"timeout\":\"5s\"},\"status_on_error\":{\"code\":503}}},{\"name\":\"envoy.filters.http.set_filter_state\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.filters.http.set_filter_state.v3.Config\",\"on_request_headers\":[{\"format_string\":{\"omit_empty_values\":true,\"text_format_source\":{\"inline_string\":\"%DYNAMIC_METADATA(envoy.filters.http.ext_authz:address)%\"}},\"object_key\":\"envoy.network.transport_socket.original_dst_address\",\"skip_if_empty\":true}]}},{\"name\":\"envoy.filters.http.rbac\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC\",\"rules\":{\"action\":\"ALLOW\",\"policies\":{\"only\":{\"permissions\":[{\"any\":true}],\"principals\":[{\"and_ids\":{\"ids\":[{\"not_id\":{\"filter_state\":{\"address_match\":{\"ranges\":[{\"address_prefix\":\"169.254.169.254\",\"prefix_len\":32},{\"address_prefix\":\"64:ff9b::a9fe:a9fe\",\"prefix_len\":128},{\"address_prefix\":\"169.254.170.2\",\"prefix_len\":32},{\"address_prefix\":\"64:ff9b::a9fe:aa02\",\"prefix_len\":128},{\"address_prefix\":\"169.254.170.23\",\"prefix_len\":32},{\"address_prefix\":\"64:ff9b::a9fe:aa17\",\"prefix_len\":128},{\"address_prefix\":\"169.254.0.23\",\"prefix_len\":32},{\"address_prefix\":\"64:ff9b::a9fe:17\",\"prefix_len\":128},{\"address_prefix\":\"100.100.100.200\",\"prefix_len\":32},{\"address_prefix\":\"64:ff9b::6464:64c8\",\"prefix_len\":128},{\"address_prefix\":\"168.63.129.16\",\"prefix_len\":32},{\"address_prefix\":\"64:ff9b::a83f:8110\",\"prefix_len\":128},{\"address_prefix\":\"192.0.0.192\",\"prefix_len\":32},{\"address_prefix\":\"64:ff9b::c000:c0\",\"prefix_len\":128},{\"address_prefix\":\"fd00:ec2::254\",\"prefix_len\":128},{\"address_prefix\":\"fd00:ec2::23\",\"prefix_len\":128},{\"address_prefix\":\"fd20:ce::254\",\"prefix_len\":128},{\"address_prefix\":\"::ffff:0.0.0.0\",\"prefix_len\":96}]},\"key\":\"envoy.network.transport_socket.original_dst_address\"}}},{\"or_ids\":{\"ids\":[{\"and_ids\":{\"ids\":[{\"filter_state\":{\"address_match\":{\"ranges\":[{\"address_prefix\":\"0.0.0.0\",\"prefix_len\":0},{\"address_prefix\":\"::\",\"prefix_len\":0}]},\"key\":\"envoy.network.transport_socket.original_dst_address\"}},{\"not_id\":{\"filter_state\":{\"address_match\":{\"ranges\":[{\"address_prefix\":\"0.0.0.0\",\"prefix_len\":8},{\"address_prefix\":\"64:ff9b::\",\"prefix_len\":104},{\"address_prefix\":\"10.0.0.0\",\"prefix_len\":8},{\"address_prefix\":\"64:ff9b::a00:0\",\"prefix_len\":104},{\"address_prefix\":\"100.64.0.0\",\"prefix_len\":10},{\"address_prefix\":\"64:ff9b::6440:0\",\"prefix_len\":106},{\"address_prefix\":\"127.0.0.0\",\"prefix_len\":8},{\"address_prefix\":\"64:ff9b::7f00:0\",\"prefix_len\":104},{\"address_prefix\":\"169.254.0.0\",\"prefix_len\":16},{\"address_prefix\":\"64:ff9b::a9fe:0\",\"prefix_len\":112},{\"address_prefix\":\"172.16.0.0\",\"prefix_len\":12},{\"address_prefix\":\"64:ff9b::ac10:0\",\"prefix_len\":108},{\"address_prefix\":\"192.0.0.0\",\"prefix_len\":24},{\"address_prefix\":\"64:ff9b::c000:0\",\"prefix_len\":120},{\"address_prefix\":\"192.0.2.0\",\"prefix_len\":24},{\"address_prefix\":\"64:ff9b::c000:200\",\"prefix_len\":120},{\"address_prefix\":\"192.31.196.0\",\"prefix_len\":24},{\"address_prefix\":\"64:ff9b::c01f:c400\",\"prefix_len\":120},{\"address_prefix\":\"192.52.193.0\",\"prefix_len\":24},{\"address_prefix\":\"64:ff9b::c034:c100\",\"prefix_len\":120},{\"address_prefix\":\"192.88.99.0\",\"prefix_len\":24},{\"address_prefix\":\"64:ff9b::c058:6300\",\"prefix_len\":120},{\"address_prefix\":\"192.168.0.0\",\"prefix_len\":16},{\"address_prefix\":\"64:ff9b::c0a8:0\",\"prefix_len\":112},{\"address_prefix\":\"192.175.48.0\",\"prefix_len\":24},{\"address_prefix\":\"64:ff9b::c0af:3000\",\"prefix_len\":120},{\"address_prefix\":\"198.18.0.0\",\"prefix_len\":15},{\"address_prefix\":\"64:ff9b::c612:0\",\"prefix_len\":111},{\"address_prefix\":\"198.51.100.0\",\"prefix_len\":24},{\"address_prefix\":\"64:ff9b::c633:6400\",\"prefix_len\":120},{\"address_prefix\":\"203.0.113.0\",\"prefix_len\":24},{\"address_prefix\":\"64:ff9b::cb00:7100\",\"prefix_len\":120},{\"address_prefix\":\"224.0.0.0\",\"prefix_len\":4},{\"address_prefix\":\"64:ff9b::e000:0\",\"prefix_len\":100},{\"address_prefix\":\"240.0.0.0\",\"prefix_len\":4},{\"address_prefix\":\"64:ff9b::f000:0\",\"prefix_len\":100},{\"address_prefix\":\"::\",\"prefix_len\":10},{\"address_prefix\":\"40::\",\"prefix_len\":11},{\"address_prefix\":\"60::\",\"prefix_len\":14},{\"address_prefix\":\"64::\",\"prefix_len\":17},{\"address_prefix\":\"64:8000::\",\"prefix_len\":18},{\"address_prefix\":\"64:c000::\",\"prefix_len\":19},{\"address_prefix\":\"64:e000::\",\"prefix_len\":20},{\"address_prefix\":\"64:f000::\",\"prefix_len\":21},{\"address_prefix\":\"64:f800::\",\"prefix_len\":22},{\"address_prefix\":\"64:fc00::\",\"prefix_len\":23},{\"address_prefix\":\"64:fe00::\",\"prefix_len\":24},{\"address_prefix\":\"64:ff00::\",\"prefix_len\":25},{\"address_prefix\":\"64:ff80::\",\"prefix_len\":28},{\"address_prefix\":\"64:ff90::\",\"prefix_len\":29},{\"address_prefix\":\"64:ff98::\",\"prefix_len\":31},{\"address_prefix\":\"64:ff9a::\",\"prefix_len\":32},{\"address_prefix\":\"64:ff9b::1:0:0\",\"prefix_len\":96},{\"address_prefix\":\"64:ff9b::2:0:0\",\"prefix_len\":95},{\"address_prefix\":\"64:ff9b::4:0:0\",\"prefix_len\":94},{\"address_prefix\":\"64:ff9b::8:0:0\",\"prefix_len\":93},{\"address_prefix\":\"64:ff9b::10:0:0\",\"prefix_len\":92},{\"address_prefix\":\"64:ff9b::20:0:0\",\"prefix_len\":91},{\"address_prefix\":\"64:ff9b::40:0:0\",\"prefix_len\":90},{\"address_prefix\":\"64:ff9b::80:0:0\",\"prefix_len\":89},{\"address_prefix\":\"64:ff9b::100:0:0\",\"prefix_len\":88},{\"address_prefix\":\"64:ff9b::200:0:0\",\"prefix_len\":87},{\"address_prefix\":\"64:ff9b::400:0:0\",\"prefix_len\":86},{\"address_prefix\":\"64:ff9b::800:0:0\",\"prefix_len\":85},{\"address_prefix\":\"64:ff9b::1000:0:0\",\"prefix_len\":84},{\"address_prefix\":\"64:ff9b::2000:0:0\",\"prefix_len\":83},{\"address_prefix\":\"64:ff9b::4000:0:0\",\"prefix_len\":82},{\"address_prefix\":\"64:ff9b::8000:0:0\",\"prefix_len\":81},{\"address_prefix\":\"64:ff9b:0:0:1::\",\"prefix_len\":80},{\"address_prefix\":\"64:ff9b:0:0:2::\",\"prefix_len\":79},{\"address_prefix\":\"64:ff9b:0:0:4::\",\"prefix_len\":78},{\"address_prefix\":\"64:ff9b:0:0:8::\",\"prefix_len\":77},{\"address_prefix\":\"64:ff9b:0:0:10::\",\"prefix_len\":76},{\"address_prefix\":\"64:ff9b:0:0:20::\",\"prefix_len\":75},{\"address_prefix\":\"64:ff9b:0:0:40::\",\"prefix_len\":74},{\"address_prefix\":\"64:ff9b:0:0:80::\",\"prefix_len\":73},{\"address_prefix\":\"64:ff9b:0:0:100::\",\"prefix_len\":72},{\"address_prefix\":\"64:ff9b:0:0:200::\",\"prefix_len\":71},{\"address_prefix\":\"64:ff9b:0:0:400::\",\"prefix_len\":70},{\"address_prefix\":\"64:ff9b:0:0:800::\",\"prefix_len\":69},{\"address_prefix\":\"64:ff9b:0:0:1000::\",\"prefix_len\":68},{\"address_prefix\":\"64:ff9b:0:0:2000::\",\"prefix_len\":67},{\"address_prefix\":\"64:ff9b:0:0:4000::\",\"prefix_len\":66},{\"address_prefix\":\"64:ff9b:0:0:8000::\",\"prefix_len\":65},{\"address_prefix\":\"64:ff9b:0:1::\",\"prefix_len\":64},{\"address_prefix\":\"64:ff9b:0:2::\",\"prefix_len\":63},{\"address_prefix\":\"64:ff9b:0:4::\",\"prefix_len\":62},{\"address_prefix\":\"64:ff9b:0:8::\",\"prefix_len\":61},{\"address_prefix\":\"64:ff9b:0:10::\",\"prefix_len\":60},{\"address_prefix\":\"64:ff9b:0:20::\",\"prefix_len\":59},{\"address_prefix\":\"64:ff9b:0:40::\",\"prefix_len\":58},{\"address_prefix\":\"64:ff9b:0:80::\",\"prefix_len\":57},{\"address_prefix\":\"64:ff9b:0:100::\",\"prefix_len\":56},{\"address_prefix\":\"64:ff9b:0:200::\",\"prefix_len\":55},{\"address_prefix\":\"64:ff9b:0:400::\",\"prefix_len\":54},{\"address_prefix\":\"64:ff9b:0:800::\",\"prefix_len\":53},{\"address_prefix\":\"64:ff9b:0:1000::\",\"prefix_len\":52},{\"address_prefix\":\"64:ff9b:0:2000::\",\"prefix_len\":51},{\"address_prefix\":\"64:ff9b:0:4000::\",\"prefix_len\":50},{\"address_prefix\":\"64:ff9b:0:8000::\",\"prefix_len\":49},{\"address_prefix\":\"64:ff9b:1::\",\"prefix_len\":48},{\"address_prefix\":\"64:ff9b:2::\",\"prefix_len\":47},{\"address_prefix\":\"64:ff9b:4::\",\"prefix_len\":46},{\"address_prefix\":\"64:ff9b:8::\",\"prefix_len\":45},{\"address_prefix\":\"64:ff9b:10::\",\"prefix_len\":44},{\"address_prefix\":\"64:ff9b:20::\",\"prefix_len\":43},{\"address_prefix\":\"64:ff9b:40::\",\"prefix_len\":42},{\"address_prefix\":\"64:ff9b:80::\",\"prefix_len\":41},{\"address_prefix\":\"64:ff9b:100::\",\"prefix_len\":40},{\"address_prefix\":\"64:ff9b:200::\",\"prefix_len\":39},{\"address_prefix\":\"64:ff9b:400::\",\"prefix_len\":38},{\"address_prefix\":\"64:ff9b:800::\",\"prefix_len\":37},{\"address_prefix\":\"64:ff9b:1000::\",\"prefix_len\":36},{\"address_prefix\":\"64:ff9b:2000::\",\"prefix_len\":35},{\"address_prefix\":\"64:ff9b:4000::\",\"prefix_len\":34},{\"address_prefix\":\"64:ff9b:8000::\",\"prefix_len\":33},{\"address_prefix\":\"64:ff9c::\",\"prefix_len\":30},{\"address_prefix\":\"64:ffa0::\",\"prefix_len\":27},{\"address_prefix\":\"64:ffc0::\",\"prefix_len\":26},{\"address_prefix\":\"65::\",\"prefix_len\":16},{\"address_prefix\":\"66::\",\"prefix_len\":15},{\"address_prefix\":\"68::\",\"prefix_len\":13},{\"address_prefix\":\"70::\",\"prefix_len\":12},{\"address_prefix\":\"80::\",\"prefix_len\":9},{\"address_prefix\":\"100::\",\"prefix_len\":8},{\"address_prefix\":\"200::\",\"prefix_len\":7},{\"address_prefix\":\"400::\",\"prefix_len\":6},{\"address_prefix\":\"800::\",\"prefix_len\":5},{\"address_prefix\":\"1000::\",\"prefix_len\":4},{\"address_prefix\":\"2001::\",\"prefix_len\":23},{\"address_prefix\":\"2001:db8::\",\"prefix_len\":32},{\"address_prefix\":\"2002::\",\"prefix_len\":16},{\"address_prefix\":\"2620:4f:8000::\",\"prefix_len\":48},{\"address_prefix\":\"3ffe::\",\"prefix_len\":16},{\"address_prefix\":\"3fff::\",\"prefix_len\":20},{\"address_prefix\":\"4000::\",\"prefix_len\":2},{\"address_prefix\":\"8000::\",\"prefix_len\":1}]},\"key\":\"envoy.network.transport_socket.original_dst_address\"}}}]}}]}}]}}]}}}}},{\"name\":\"envoy.filters.http.router\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.filters.http.router.v3.Router\",\"suppress_envoy_headers\":true}}],\"http_protocol_options\":{\"accept_http_10\":true},\"local_reply_config\":{\"mappers\":[{\"body\":{\"inline_string\":\"egress.validator_unavailable: the validator did not answer. Retry; if it persists, check that the egress validator is running.\"},\"filter\":{\"extension_filter\":{\"name\":\"envoy.access_loggers.extension_filters.cel\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.access_loggers.filters.cel.v3.ExpressionFilter\",\"expression\":\"response.code_details.startsWith('ext_authz_error')\"}}},\"headers_to_add\":[{\"append_action\":\"OVERWRITE_IF_EXISTS_OR_ADD\",\"header\":{\"key\":\"x-a2a-defend-reason\",\"value\":\"egress.validator_unavailable\"}},{\"append_action\":\"OVERWRITE_IF_EXISTS_OR_ADD\",\"header\":{\"key\":\"retry-after\",\"value\":\"1\"}}]},{\"body\":{\"inline_string\":\"egress.pin_rejected: the pinned address is not permitted. Envoy's own check refused the validator's address: generate its configuration from the validator's policy.\"},\"filter\":{\"extension_filter\":{\"name\":\"envoy.access_loggers.extension_filters.cel\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.access_loggers.filters.cel.v3.ExpressionFilter\",\"expression\":\"response.code_details.startsWith('rbac_access_denied')\"}}},\"headers_to_add\":[{\"append_action\":\"OVERWRITE_IF_EXISTS_OR_ADD\",\"header\":{\"key\":\"x-a2a-defend-reason\",\"value\":\"egress.pin_rejected\"}}]},{\"body\":{\"inline_string\":\"egress.unreachable: the connection or its handshake failed. Check that the receiver is up, and has a certificate for its name.\"},\"filter\":{\"extension_filter\":{\"name\":\"envoy.access_loggers.extension_filters.cel\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.access_loggers.filters.cel.v3.ExpressionFilter\",\"expression\":\"response.code_details.startsWith('upstream_reset_before_response_started')\"}}},\"headers_to_add\":[{\"append_action\":\"OVERWRITE_IF_EXISTS_OR_ADD\",\"header\":{\"key\":\"x-a2a-defend-reason\",\"value\":\"egress.unreachable\"}},{\"append_action\":\"OVERWRITE_IF_EXISTS_OR_ADD\",\"header\":{\"key\":\"retry-after\",\"value\":\"1\"}}]}]},\"request_headers_timeout\":\"30s\",\"route_config\":{\"virtual_hosts\":[{\"domains\":[\"*\"],\"name\":\"egress\",\"routes\":[{\"match\":{\"connect_matcher\":{}},\"route\":{\"cluster\":\"egress_plain\",\"timeout\":\"0s\",\"upgrade_configs\":[{\"connect_config\":{},\"upgrade_type\":\"CONNECT\"}]}},{\"match\":{\"headers\":[{\"name\":\":scheme\",\"string_match\":{\"exact\":\"https\"}}],\"prefix\":\"/\"},\"route\":{\"cluster\":\"egress_tls\",\"timeout\":\"0s\"}},{\"match\":{\"prefix\":\"/\"},\"route\":{\"cluster\":\"egress_plain\",\"timeout\":\"0s\"}}]}]},\"server_header_transformation\":\"PASS_THROUGH\",\"stat_prefix\":\"egress\",\"stream_idle_timeout\":\"3600s\",\"strip_trailing_host_dot\":true,\"upgrade_configs\":[{\"upgrade_type\":\"CONNECT\"}]}}]}],\"listener_filters\":[{\"name\":\"envoy.filters.listener.original_dst\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.filters.listener.original_dst.v3.OriginalDst\"}},{\"name\":\"envoy.filters.listener.tls_inspector\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.filters.listener.tls_inspector.v3.TlsInspector\"}}],\"name\":\"egress\"},{\"address\":{\"socket_address\":{\"address\":\"0.0.0.0\",\"port_value\":9192}},\"connection_balance_config\":{\"exact_balance\":{}},\"enable_reuse_port\":false,\"filter_chains\":[{\"filters\":[{\"name\":\"envoy.filters.network.http_connection_manager\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager\",\"http_filters\":[{\"name\":\"envoy.filters.http.router\",\"typed_config\":{\"@type\":\"type.googleapis.com/envoy.extensions.filters.http.router.v3.Router\",\"suppress_envoy_headers\":true}}],\"route_config\":{\"virtual_hosts\":[{\"domains\":[\"*\"],\"name\":\"status\",\"routes\":[{\"match\":{\"path\":\"/healthz\"},\"route\":{\"cluster\":\"egress_validator\"}},{\"match\":{\"path\":\"/metrics\"},\"route\":{\"cluster\":\"egress_validator\"}}]}]},\"stat_prefix\":\"status\"}}]}],\"name\":\"status\"}]}}"
  policy.json: |
    {
      "agent": "a2a-defend.a2a-defend-egress",
      "callers": {
        "mtls": {
          "gateways": [
            "spiffe://cluster.local/ns/istio-system/*",
            "spiffe://cluster.local/ns/istio-ingress/*"
          ],
          "trust_domains": [
            "cluster.local"
          ]
        }
      },
      "egress": {
        "clients": [
          "127.0.0.6"
        ]
      },
      "grants": [
        {
          "actions": [
            "a2a.send",
            "a2a.get",
            "a2a.cancel",
            "a2a.subscribe"
          ],
          "agents": [
            "shop.*"
          ],
          "callers": [
            "spiffe://cluster.local/ns/shop/sa/planner"
          ]
        },
        {
          "actions": [
            "a2a.get",
            "a2a.list",
            "admin.tasks"
          ],
          "agents": [
            "shop.billing"
          ],
          "callers": [
            "spiffe://cluster.local/ns/shop/sa/support"
          ]
        }
      ],
      "ledger": {
        "cluster": "outbound|9292||a2a-defend-ledger.a2a-defend.svc.cluster.local"
      },
      "mode": "enforce"
    }
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/part-of: a2a-defend
  name: a2a-defend-egress
  namespace: a2a-defend
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/part-of: a2a-defend
  name: a2a-defend-egress
  namespace: a2a-defend
spec:
  ports:
  - name: tcp
    port: 15080
  selector:
    app.kubernetes.io/name: a2a-defend-egress
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/part-of: a2a-defend
  name: a2a-defend-egress
  namespace: a2a-defend
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: a2a-defend-egress
  template:
    metadata:
      annotations:
        a2a-defend/envoy-digest: cfbd6d4dc63eadb94aab76a42b08cf2a40d1771c88357ec44c8e91ce989b2a12
        prometheus.io/port: "9192"
        prometheus.io/scrape: "true"
        traffic.sidecar.istio.io/includeOutboundIPRanges: ""
        traffic.sidecar.istio.io/includeOutboundPorts: "9292"
      labels:
        app.kubernetes.io/name: a2a-defend-egress
        istio.io/dataplane-mode: none
        sidecar.istio.io/inject: "true"
    spec:
      automountServiceAccountToken: false
      containers:
      - command:
        - envoy
        - -c
        - /etc/a2a-defend/envoy.json
        - --disable-hot-restart
        - --concurrency
        - "2"
        image: registry.example.com/a2a-defend:0.1.0
        name: envoy
        readinessProbe:
          httpGet:
            path: /healthz
            port: 9192
        resources:
          requests:
            cpu: 50m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsGroup: 1337
          runAsNonRoot: true
          runAsUser: 10001
        volumeMounts:
        - mountPath: /etc/a2a-defend
          name: config
      - command:
        - a2a-defend
        - egress-validator
        - --listen
        - 127.0.0.1:9191
        - --policy
        - /etc/a2a-defend/policy.json
        - --ledger
        - http://a2a-defend-ledger.a2a-defend.svc.cluster.local:9292
        image: registry.example.com/a2a-defend:0.1.0
        name: validator
        readinessProbe:
          httpGet:
            path: /healthz
            port: 9192
        resources:
          requests:
            cpu: 50m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
          runAsUser: 10001
        volumeMounts:
        - mountPath: /etc/a2a-defend
          name: config
      securityContext:
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: a2a-defend-egress
      volumes:
      - configMap:
          name: a2a-defend-egress
        name: config
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  labels:
    app.kubernetes.io/part-of: a2a-defend
  name: a2a-defend-egress
  namespace: a2a-defend
spec:
  ingress:
  - from:
    - namespaceSelector: {}
      podSelector:
        matchLabels:
          a2a-defend: enabled
    ports:
    - port: 15080
      protocol: TCP
    - port: 15008
      protocol: TCP
  - from:
    - namespaceSelector: {}
    ports:
    - port: 9192
      protocol: TCP
    - port: 15020
      protocol: TCP
    - port: 15090
      protocol: TCP
  podSelector:
    matchLabels:
      app.kubernetes.io/name: a2a-defend-egress
  policyTypes:
  - Ingress
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata:
  labels:
    app.kubernetes.io/part-of: a2a-defend
  name: a2a-defend-ledger
  namespace: a2a-defend
spec:
  mtls:
    mode: STRICT
  selector:
    matchLabels:
      app.kubernetes.io/name: a2a-defend-ledger
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata:
  labels:
    app.kubernetes.io/part-of: a2a-defend
  name: a2a-defend-egress
  namespace: a2a-defend
spec:
  mtls:
    mode: STRICT
  selector:
    matchLabels:
      app.kubernetes.io/name: a2a-defend-egress
---
apiVersion: extensions.istio.io/v1alpha1
kind: TrafficExtension
metadata:
  labels:
    app.kubernetes.io/part-of: a2a-defend
  name: a2a-defend-billing
  namespace: shop
spec:
  phase: STATS
  targetRefs:
  - group: ""
    kind: Service
    name: billing
  wasm:
    failStrategy: FAIL_RELOAD
    pluginConfig:
      agent: shop.billing
      agents:
        shop.billing:
          webhooks:
            allow_hosts:
            - "*.hooks.example.com"
        shop.search:
          mode: permissive
      callers:
        mtls:
          gateways:
          - spiffe://cluster.local/ns/istio-system/*
          - spiffe://cluster.local/ns/istio-ingress/*
          trust_domains:
          - cluster.local
      grants:
      - actions:
        - a2a.send
        - a2a.get
        - a2a.cancel
        - a2a.subscribe
        agents:
        - shop.*
        callers:
        - spiffe://cluster.local/ns/shop/sa/planner
      - actions:
        - a2a.get
        - a2a.list
        - admin.tasks
        agents:
        - shop.billing
        callers:
        - spiffe://cluster.local/ns/shop/sa/support
      ledger:
        cluster: outbound|9292||a2a-defend-ledger.a2a-defend.svc.cluster.local
      mode: enforce
    url: oci://registry.example.com/a2a-defend-wasm:0.1.0
---
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata:
  annotations:
    envoyfilter.istio.io/referenced-services: a2a-defend/a2a-defend-ledger.a2a-defend.svc.cluster.local
  labels:
    app.kubernetes.io/part-of: a2a-defend
  name: a2a-defend-waypoint
  namespace: shop
spec:
  configPatches:
  - applyTo: LISTENER
    match:
      context: SIDECAR_INBOUND
      listener:
        name: main_internal
    patch:
      operation: MERGE
      value:
        per_connection_buffer_limit_bytes: 68157440
  - applyTo: NETWORK_FILTER
    match:
      context: SIDECAR_INBOUND
      listener:
        filterChain:
          filter:
            name: envoy.filters.network.http_connection_manager
        name: main_internal
    patch:
      operation: MERGE
      value:
        name: envoy.filters.network.http_connection_manager
        typed_config:
          "@type": >-
            type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
          http2_protocol_options:
            initial_stream_window_size: 68157440
  targetRefs:
  - group: gateway.networking.k8s.io
    kind: Gateway
    name: waypoint
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata:
  labels:
    app.kubernetes.io/part-of: a2a-defend
  name: a2a-defend
  namespace: shop
spec:
  action: DENY
  rules:
  - from:
    - source:
        notPrincipals:
        - cluster.local/ns/shop/sa/waypoint
    to:
    - operation:
        ports:
        - "8080"
  selector:
    matchLabels:
      a2a-defend: enabled
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  labels:
    app.kubernetes.io/part-of: a2a-defend
  name: a2a-defend-egress-only
  namespace: shop
spec:
  egress:
  - ports:
    - port: 53
      protocol: UDP
    - port: 53
      protocol: TCP
    to:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: kube-system
      podSelector:
        matchLabels:
          k8s-app: kube-dns
  - ports:
    - port: 15080
      protocol: TCP
    - port: 15008
      protocol: TCP
    to:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: a2a-defend
      podSelector:
        matchLabels:
          app.kubernetes.io/name: a2a-defend-egress
  - ports:
    - port: 15012
      protocol: TCP
    to:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: istio-system
      podSelector:
        matchLabels:
          app: istiod
  - ports:
    - port: 8080
      protocol: TCP
    - port: 15008
      protocol: TCP
    to:
    - namespaceSelector: {}
      podSelector:
        matchLabels:
          a2a-defend: enabled
  - ports:
    - port: 15008
      protocol: TCP
    to:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: shop
      podSelector:
        matchLabels:
          gateway.networking.k8s.io/gateway-name: waypoint
  - ports:
    - port: 9292
      protocol: TCP
    to:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: a2a-defend
      podSelector:
        matchLabels:
          app.kubernetes.io/name: a2a-defend-ledger
  podSelector:
    matchLabels:
      a2a-defend: enabled
  policyTypes:
  - Egress

# docker compose up --build --exit-code-from client
#
#   client ─ front ─▶ proxy ─ inside ─▶ agent
#                       │  ◀── the agent's only way out: the egress listener
#                       ├─ control ─▶ validator, ledger
#                       └─ outside ─▶ receiver, intranet
#
# No network has a route to the host or beyond it. `outside` stands in for the internet.
name: a2a-defend

x-bases: &bases {RUST_IMAGE: null, ENVOY_IMAGE: null, RUNTIME_IMAGE: null, PYTHON_IMAGE: null, COREDNS_IMAGE: null}

x-confined: &confined
  user: "10001:10001"
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  pull_policy: never
  # For ports 53 and 443.
  sysctls: {net.ipv4.ip_unprivileged_port_start: 0}

x-product: &product {<<: *confined, image: "${COMPOSE_PROJECT_NAME}-runtime"}
x-demo: &demo {<<: *confined, image: "${COMPOSE_PROJECT_NAME}-demo"}
x-health: &health {interval: 1s, timeout: 5s, retries: 3, start_period: 60s}
x-healthy: &healthy {condition: service_healthy}
x-closed: &closed {internal: true, driver_opts: {com.docker.network.bridge.inhibit_ipv4: "true"}}

services:
  # Makes the keys that are missing. It then stays up, because --exit-code-from stops at any exit.
  setup:
    <<: *demo
    build: {context: ., target: demo, args: *bases}
    command: [./setup]
    network_mode: none
    volumes: ["public:/run/public", "operator:/run/operator", "agent:/run/agent", "receiver:/run/receiver", "writer:/run/writer", "ledger-key:/run/ledger"]
    healthcheck: {<<: *health, test: [CMD, test, -e, /tmp/ready]}

  ledger:
    <<: *product
    build: {context: ., target: runtime, args: *bases}
    command: ledger serve --listen 0.0.0.0:9292 --state-dir . --key /run/ledger/ledger.pem --writers /run/ledger/writers.yaml
    networks: [control]
    volumes: ["ledger:/var/lib/a2a-defend", "ledger-key:/run/ledger:ro"]
    depends_on: {setup: *healthy}
    healthcheck: {<<: *health, test: [CMD, bash, -c, &probe 'exec 3<>"/dev/tcp/127.0.0.1/$$0" && printf "GET $$1 HTTP/1.1\r\nHost: health\r\nConnection: close\r\n\r\n" >&3 && head -n 1 <&3 | grep -q " 200 "', "9292", /healthz]}

  validator:
    <<: *product
    command: egress-validator --listen 0.0.0.0:9191 --policy /run/writer/policy.yaml --ledger http://ledger:9292
    networks: [control, outside]
    volumes: ["writer:/run/writer:ro", "public:/run/public:ro"]
    depends_on: {ledger: *healthy, dns: *healthy}
    healthcheck: {<<: *health, test: [CMD, bash, -c, *probe, "9191", /healthz]}

  proxy:
    <<: *product
    entrypoint: [envoy, -c, /run/writer/envoy.yaml, --disable-hot-restart, --log-level, error, --concurrency, "2"]
    networks:
      front:
      control:
      outside:
      inside: {ipv4_address: 10.249.1.2}
    volumes: ["writer:/run/writer:ro", "public:/run/public:ro"]
    depends_on: {validator: *healthy, agent: *healthy}
    healthcheck: {<<: *health, test: [CMD, bash, -c, *probe, "9902", /metrics]}

  agent:
    <<: *demo
    command: [python, careless_agent.py]
    environment: {HTTPS_PROXY: "http://10.249.1.2:443", SSL_CERT_FILE: /run/public/ca.crt}
    networks:
      inside: {ipv4_address: 10.249.1.3}
    # The file as well, because Docker's own resolver may forward nothing from an internal network.
    dns: [10.249.1.53]
    volumes: ["agent:/run/agent:ro", "public:/run/public:ro", "./demo/compose/resolv.conf:/etc/resolv.conf:ro"]
    depends_on: {setup: *healthy, dns: *healthy}
    healthcheck: {<<: *health, test: [CMD, bash, -c, *probe, "9999", /.well-known/agent-card.json]}

  receiver: &receiver
    <<: *demo
    command: [python, receiver.py]
    networks:
      outside: {ipv4_address: 10.249.2.10}
    volumes: ["receiver:/run/receiver:ro"]
    depends_on: {setup: *healthy}
    healthcheck: {<<: *health, test: [CMD, bash, -c, *probe, "8000", /seen]}

  # An internal service, which no webhook may reach.
  intranet:
    <<: *receiver
    networks:
      outside: {ipv4_address: 10.249.2.20}

  dns:
    <<: *demo
    command: [coredns, -conf, Corefile]
    networks:
      inside: {ipv4_address: 10.249.1.53}
      outside: {ipv4_address: 10.249.2.53}
    healthcheck: {<<: *health, test: [CMD, bash, -c, *probe, "8053", /health]}

  # Also the operator, who issues tokens, and the auditor, who reads the ledger.
  client:
    <<: *demo
    command: [python, walkthrough.py]
    networks: [front, outside]
    volumes: ["operator:/run/operator:ro", "public:/run/public:ro", "ledger:/var/lib/a2a-defend"]
    depends_on: {proxy: *healthy, receiver: *healthy, intranet: *healthy}

networks:
  front: *closed
  control: *closed
  # Fixed addresses lie below ip_range, from which the rest are handed out.
  inside: {<<: *closed, ipam: {config: [{subnet: 10.249.1.0/24, ip_range: 10.249.1.128/25}]}}
  outside: {<<: *closed, ipam: {config: [{subnet: 10.249.2.0/24, ip_range: 10.249.2.128/25}]}}

volumes: {ledger: {}, ledger-key: {}, public: {}, operator: {}, agent: {}, receiver: {}, writer: {}}

# One policy for a whole mesh. An agent's name is NAMESPACE.SERVICE-ACCOUNT under a sidecar, and
# NAMESPACE.SERVICE behind a waypoint. No caller needs a token here, so there is no key.
mode: enforce
callers:
  mtls:
    trust_domains: [cluster.local]
grants:
  - callers: [spiffe://cluster.local/ns/shop/sa/planner]
    agents: [shop.*]
    actions: [a2a.send, a2a.get, a2a.cancel, a2a.subscribe]
  - callers: [spiffe://cluster.local/ns/shop/sa/support]
    agents: [shop.billing]
    actions: [a2a.get, a2a.list, admin.tasks]
agents:
  shop.billing:
    webhooks:
      allow_hosts: ["*.hooks.example.com"]
  # Still being rolled out.
  shop.search:
    mode: permissive

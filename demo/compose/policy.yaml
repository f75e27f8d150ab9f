agent: echo
endpoints:
  jsonrpc: [/echo/rpc]
tokens:
  issuers:
    - name: a2a-defend
      keys: [{file: /run/public/issuer.pub.pem}]
cards:
  keys: [{file: /run/public/card.pub.pem}]
webhooks:
  # The receiver stands in for a public host.
  allow_cidrs: [10.249.2.10]
egress:
  clients: [10.249.1.3]
  nameservers: ["10.249.2.53:53"]

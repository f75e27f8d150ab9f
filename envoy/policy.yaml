# The policy in envoy.yaml. Its key is a placeholder: a curve point that spells these words, so
# nobody has its private half and every call is refused. Put the "x" of `a2a-defend keygen --json`
# in its place, or write your own configuration with `a2a-defend manifests envoy`.
agent: server
mode: enforce
tokens:
  issuers:
    - name: a2a-defend
      keys:
        - {kty: OKP, crv: Ed25519, x: REPLACE_WITH_YOUR_ISSUERS_PUBLIC_KEY------A}

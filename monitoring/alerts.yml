# A counter appears at its first event, which increase() alone would miss. So the rules for rare
# events also fire on a series that did not exist ten minutes ago.
groups:
  - name: a2a-defend
    rules:
      - alert: A2aDefendLedgerUnreachable
        expr: >-
          rate(a2a_defend_ledger_failures[2m]) > 0
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "Records are waiting for the ledger. Calls will be refused once the ring is full."
      - alert: A2aDefendCallsUnrecorded
        expr: >-
          increase(a2a_defend_findings{phase="forensics",code!="forensics.stopping"}[10m]) > 0
          or (a2a_defend_findings{phase="forensics",code!="forensics.stopping"} > 0 unless a2a_defend_findings{phase="forensics",code!="forensics.stopping"} offset 10m)
        labels: {severity: critical}
        annotations:
          summary: "Calls cannot be recorded ({{ $labels.code }}). Bring the ledger back."
      - alert: A2aDefendDeliveriesUnrecorded
        expr: >-
          increase(a2a_defend_egress_unrecorded_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "Deliveries cannot be recorded. Bring the ledger back."
      - alert: A2aDefendManyRefusals
        expr: >-
          sum without (decision) (rate(a2a_defend_verdicts{decision="deny"}[5m]))
          / sum without (decision) (rate(a2a_defend_verdicts[5m])) > 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over a fifth of the verdicts are refusals. Look for an expired key or a changed policy."
      - alert: A2aDefendCardRefused
        expr: >-
          increase(a2a_defend_findings{phase="card",decision="deny"}[10m]) > 0
          or (a2a_defend_findings{phase="card",decision="deny"} > 0 unless a2a_defend_findings{phase="card",decision="deny"} offset 10m)
        labels: {severity: critical}
        annotations:
          summary: "An Agent Card was refused ({{ $labels.code }})."
      - alert: A2aDefendCardChanged
        expr: >-
          increase(a2a_defend_findings{code="card.changed"}[10m]) > 0
          or (a2a_defend_findings{code="card.changed"} > 0 unless a2a_defend_findings{code="card.changed"} offset 10m)
        labels: {severity: info}
        annotations:
          summary: "An Agent Card has changed. Check that this was meant."
      - alert: A2aDefendCovertChannel
        expr: >-
          increase(a2a_defend_findings{phase="collusion",decision="deny"}[10m]) > 0
          or (a2a_defend_findings{phase="collusion",decision="deny"} > 0 unless a2a_defend_findings{phase="collusion",decision="deny"} offset 10m)
        labels: {severity: warning}
        annotations:
          summary: "A message was refused for a covert channel ({{ $labels.code }})."
      - alert: A2aDefendDeliveryTurnedInwards
        expr: >-
          increase(a2a_defend_egress_decisions_total{code=~"webhook.private_(address|host)"}[10m]) > 0
          or (a2a_defend_egress_decisions_total{code=~"webhook.private_(address|host)"} > 0 unless a2a_defend_egress_decisions_total{code=~"webhook.private_(address|host)"} offset 10m)
        labels: {severity: warning}
        annotations:
          summary: "A delivery led to a private address or name, as in DNS rebinding or a redirect."
      - alert: A2aDefendEgressPolicyRejected
        expr: >-
          increase(a2a_defend_egress_policy_reloads_total{result="rejected"}[10m]) > 0
          or (a2a_defend_egress_policy_reloads_total{result="rejected"} > 0 unless a2a_defend_egress_policy_reloads_total{result="rejected"} offset 10m)
        labels: {severity: warning}
        annotations:
          summary: "The validator rejected a new policy, and keeps the old one."

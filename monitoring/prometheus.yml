# For `a2a-defend serve --metrics-listen 127.0.0.1:9902 --egress-listen …`. In Kubernetes, add the
# relabelling to the job that scrapes your proxies.
rule_files: [alerts.yml]
global:
  scrape_interval: 15s
  evaluation_interval: 15s
scrape_configs:
  - job_name: a2a-defend
    static_configs:
      - targets: ["127.0.0.1:9902"]
    # Istio and Envoy Gateway own their proxies' stats_tags, so there the labels arrive inside the
    # name. These rules take them out, and change nothing for other proxies.
    metric_relabel_configs:
      - source_labels: [__name__]
        regex: a2a_defend_(?:verdicts|findings)_decision_([a-z]+).*
        target_label: decision
      - source_labels: [__name__]
        regex: a2a_defend_findings_decision_[a-z]+_phase_([a-z]+)_code_.+
        target_label: phase
      - source_labels: [__name__]
        regex: a2a_defend_findings_decision_[a-z]+_phase_[a-z]+_code_([a-z]+)_(.+)
        replacement: $1.$2
        target_label: code
      - source_labels: [__name__]
        regex: (a2a_defend_(?:verdicts|findings))_decision_.+
        target_label: __name__
  - job_name: a2a-defend-egress
    metrics_path: /metrics/egress
    static_configs:
      - targets: ["127.0.0.1:9902"]

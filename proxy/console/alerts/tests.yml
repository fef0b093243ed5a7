# Each alert is quiet at first, and then fires: promtool test rules tests.yml
# The clock starts at 0, so earlier events have negative times.
rule_files: [rules.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="archistar-node",instance="a"}', values: 1 0x9 }
      - { series: 'up{job="printer"}', values: 0x9 }
    alert_rule_test:
      - { alertname: ArchistarDown, eval_time: 2m }
      - alertname: ArchistarDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: critical, job: archistar-node, instance: a }
            exp_annotations: { summary: "archistar-node at a does not answer" }

  - interval: 1m
    input_series:
      - { series: 'archistar_gateway_store_up{store="dc-1"}', values: 1 0x9 }
      - { series: 'archistar_gateway_store_up{store="dc-2"}', values: 1 0 0 1x9 }
    alert_rule_test:
      - { alertname: ArchistarStoreAway, eval_time: 5m }
      - alertname: ArchistarStoreAway
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, store: dc-1 }
            exp_annotations: { summary: "The store dc-1 does not answer" }

  - interval: 1m
    input_series:
      - { series: 'archistar_gateway_store_up{store="dc-1"}', values: 0x9 }
      - { series: 'archistar_gateway_store_up{store="dc-2"}', values: 1x4 0x9 }
      - { series: 'archistar_gateway_store_up{store="dc-3"}', values: 1x9 }
      - { series: 'archistar_gateway_threshold', values: 2x9 }
    alert_rule_test:
      - { alertname: ArchistarTooFewStores, eval_time: 6m }
      - alertname: ArchistarTooFewStores
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "Too few stores answer to read every bucket" }

  - interval: 1m
    input_series:
      - { series: 'archistar_gateway_index_readable', values: 1 0x9 }
    alert_rule_test:
      - { alertname: ArchistarTooFewStores, eval_time: 2m }
      - alertname: ArchistarTooFewStores
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "Too few stores answer to read every bucket" }

  - interval: 1m
    input_series:
      - series: 'archistar_gateway_requests_total{operation="GetObject",status="404"}'
        values: 0+100x40
      - series: 'archistar_gateway_requests_total{operation="PutObject",status="503"}'
        values: 0+2x20 60+20x20
    alert_rule_test:
      - { alertname: ArchistarRequestsFail, eval_time: 20m }
      - alertname: ArchistarRequestsFail
        eval_time: 35m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "Over 5% of S3 requests fail at the gateway" }

  - interval: 1m
    input_series:
      - { series: 'archistar_gateway_audit_ok', values: 1 0 }
    alert_rule_test:
      - { alertname: ArchistarAuditFailed, eval_time: 0m }
      - alertname: ArchistarAuditFailed
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "The last audit failed; run archistar-proxy repair" }

  - interval: 1m
    input_series:
      - { series: 'archistar_gateway_audit_timestamp_seconds', values: -690600x90 }
    alert_rule_test:
      - { alertname: ArchistarAuditOverdue, eval_time: 65m }
      - alertname: ArchistarAuditOverdue
        eval_time: 75m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "No audit has ended for 8 days; run archistar-proxy audit" }

  - interval: 1m
    input_series:
      - { series: 'archistar_gateway_repair_backlog{store="dc-1"}', values: 7x70 }
      - { series: 'archistar_gateway_repair_backlog{store="dc-2"}', values: 900-10x70 }
      - { series: 'archistar_gateway_repair_backlog{store="dc-3"}', values: 0x70 }
    alert_rule_test:
      - { alertname: ArchistarRepairStalls, eval_time: 55m }
      - alertname: ArchistarRepairStalls
        eval_time: 61m
        exp_alerts:
          - exp_labels: { severity: warning, store: dc-1 }
            exp_annotations: { summary: "The repair backlog of dc-1 does not shrink" }

  - interval: 1m
    input_series:
      - { series: 'archistar_gateway_erasure_timestamp_seconds', values: -86100x9 }
    alert_rule_test:
      - { alertname: ArchistarErasureOverdue, eval_time: 4m }
      - alertname: ArchistarErasureOverdue
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "An erasure has not reached every store within a day" }

  - interval: 1m
    input_series:
      - { series: 'archistar_gateway_access_log_failing', values: 0 1 }
    alert_rule_test:
      - { alertname: ArchistarAccessLogFails, eval_time: 0m }
      - alertname: ArchistarAccessLogFails
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "The access log cannot be written; is the disk full?" }

  - interval: 1m
    input_series:
      - { series: 'archistar_gateway_access_log_lost_total', values: 0 0 3 3 }
    alert_rule_test:
      - { alertname: ArchistarAccessLogFails, eval_time: 1m }
      - alertname: ArchistarAccessLogFails
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "The access log cannot be written; is the disk full?" }

  - interval: 1m
    input_series:
      - { series: 'archistar_gateway_access_log_entries', values: 10 20 20 15 30 }
    alert_rule_test:
      - { alertname: ArchistarAccessLogRolledBack, eval_time: 2m }
      - alertname: ArchistarAccessLogRolledBack
        eval_time: 4m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "The access log was deleted or replaced by an older copy" }

  - interval: 1m
    input_series:
      - { series: 'archistar_gateway_login_failures_total', values: 0+1x10 15+5x10 }
    alert_rule_test:
      - { alertname: ArchistarPasswordGuessing, eval_time: 10m }
      - alertname: ArchistarPasswordGuessing
        eval_time: 18m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "Many logins to the console fail" }

  - interval: 1m
    input_series:
      - { series: 'archistar_link_alarm{peer="dc-1"}', values: 0 1 }
    alert_rule_test:
      - { alertname: ArchistarLinkAlarm, eval_time: 0m }
      - alertname: ArchistarLinkAlarm
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: critical, peer: dc-1 }
            exp_annotations: { summary: "The link to dc-1 looks tampered with, or gets no usable time tags" }

  - interval: 1m
    input_series:
      - { series: 'archistar_link_up{peer="dc-1"}', values: 1 0x9 }
    alert_rule_test:
      - { alertname: ArchistarLinkDown, eval_time: 5m }
      - alertname: ArchistarLinkDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, peer: dc-1 }
            exp_annotations: { summary: "The link to dc-1 is down" }

  - interval: 1m
    input_series:
      - { series: 'archistar_link_qber{peer="dc-1"}', values: 0.02 0.08x15 }
      - { series: 'archistar_link_qber{peer="dc-2"}', values: 0.05x15 }
    alert_rule_test:
      - { alertname: ArchistarQberHigh, eval_time: 10m }
      - alertname: ArchistarQberHigh
        eval_time: 11m
        exp_alerts:
          - exp_labels: { severity: warning, peer: dc-1 }
            exp_annotations: { summary: "The error rate to dc-1 is above 6%" }

  - interval: 1m
    input_series:
      - series: 'archistar_link_stock_bits{peer="dc-1",direction="send"}'
        values: 1000000 5000x20
      - { series: 'archistar_link_stock_bits{peer="dc-1",direction="receive"}', values: 1000000x20 }
      - { series: 'archistar_link_qber{peer="dc-1"}', values: 0.02x20 }
      - { series: 'archistar_link_stock_bits{peer="no-fibre",direction="send"}', values: 0x20 }
      - series: 'archistar_link_qber{peer="no-fibre"}'
        values: NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN
    alert_rule_test:
      - { alertname: ArchistarReserveLow, eval_time: 15m }
      - alertname: ArchistarReserveLow
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, peer: dc-1, direction: send }
            exp_annotations: { summary: "The link to dc-1 has little key to send" }

  - interval: 1m
    input_series:
      - { series: 'archistar_link_up{peer="dry"}', values: 1x16 }
      - { series: 'archistar_link_has_key{peer="dry"}', values: 1 0x15 }
      - { series: 'archistar_link_up{peer="down"}', values: 0x16 }
      - { series: 'archistar_link_has_key{peer="down"}', values: 0x16 }
    alert_rule_test:
      - { alertname: ArchistarLinkWithoutKey, eval_time: 15m }
      - alertname: ArchistarLinkWithoutKey
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, peer: dry }
            exp_annotations: { summary: "The link to dry has no key" }

  - interval: 1m
    input_series:
      - { series: 'archistar_ipsec_up{peer="dc-1"}', values: 1 0x9 }
    alert_rule_test:
      - { alertname: ArchistarTunnelDown, eval_time: 5m }
      - alertname: ArchistarTunnelDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: critical, peer: dc-1 }
            exp_annotations: { summary: "The IPsec tunnel to dc-1 is closed" }

  - interval: 1m
    input_series:
      - series: 'archistar_certificate_expiry_timestamp_seconds{file="ca.pem"}'
        values: 2592300x9
    alert_rule_test:
      - { alertname: ArchistarCertificateExpires, eval_time: 4m }
      - alertname: ArchistarCertificateExpires
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, file: ca.pem }
            exp_annotations: { summary: "ca.pem expires within 30 days" }

  - interval: 1m
    input_series:
      - { series: 'archistar_offload_server_lies_total{server="cloud"}', values: 0 0 1 1 }
    alert_rule_test:
      - { alertname: ArchistarOffloadLied, eval_time: 1m }
      - alertname: ArchistarOffloadLied
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: critical, server: cloud }
            exp_annotations: { summary: "The offload server cloud gave a false answer" }

  - interval: 1m
    input_series:
      - { series: 'archistar_offload_server_benched{server="cloud"}', values: 0x9 1x30 }
    alert_rule_test:
      - { alertname: ArchistarOffloadBenched, eval_time: 20m }
      - alertname: ArchistarOffloadBenched
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, server: cloud }
            exp_annotations: { summary: "The offload server cloud gets no work" }

  - interval: 1m
    input_series:
      - series: 'archistar_offload_tenant_refusals_total{tenant="a",status="429"}'
        values: 0+5x20
      - series: 'archistar_offload_tenant_refusals_total{tenant="b",status="429"}'
        values: 0 5x20
    alert_rule_test:
      - { alertname: ArchistarOffloadRefuses, eval_time: 10m }
      - alertname: ArchistarOffloadRefuses
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, tenant: a, status: "429" }
            exp_annotations: { summary: "a is refused with 429" }

  - interval: 1m
    input_series:
      - { series: 'archistar_offload_request_seconds_bucket{le="1.024"}', values: 0+100x15 1500x20 }
      - { series: 'archistar_offload_request_seconds_bucket{le="4.096"}', values: 0+100x36 }
      - { series: 'archistar_offload_request_seconds_bucket{le="+Inf"}', values: 0+100x36 }
    alert_rule_test:
      - { alertname: ArchistarOffloadSlow, eval_time: 15m }
      - alertname: ArchistarOffloadSlow
        eval_time: 32m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "Answers take over 2 s; add workers" }

# Prometheus alert rules for gateways, nodes and offload services. See docs/console.md.
# The scrape jobs' names must begin with "archistar".
groups:
  - name: archistar
    rules:
      - alert: ArchistarDown
        expr: up{job=~"archistar.*"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.job }} at {{ $labels.instance }} does not answer"

  - name: archistar-gateway
    rules:
      - alert: ArchistarStoreAway
        expr: archistar_gateway_store_up == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The store {{ $labels.store }} does not answer"
      - alert: ArchistarTooFewStores
        expr: >-
          sum without (store) (archistar_gateway_store_up) < archistar_gateway_threshold
          or archistar_gateway_index_readable == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Too few stores answer to read every bucket
      - alert: ArchistarRequestsFail
        expr: >-
          sum without (operation, status) (rate(archistar_gateway_requests_total{status=~"5.."}[5m]))
          / sum without (operation, status) (rate(archistar_gateway_requests_total[5m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over 5% of S3 requests fail at the gateway
      - alert: ArchistarAuditFailed
        expr: archistar_gateway_audit_ok == 0
        labels: { severity: critical }
        annotations:
          summary: The last audit failed; run archistar-proxy repair
      - alert: ArchistarAuditOverdue
        # The time is 0 before the first audit.
        expr: time() - archistar_gateway_audit_timestamp_seconds > 8 * 86400
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: No audit has ended for 8 days; run archistar-proxy audit
      - alert: ArchistarRepairStalls
        expr: >-
          archistar_gateway_repair_backlog > 0
          and archistar_gateway_repair_backlog >= archistar_gateway_repair_backlog offset 30m
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "The repair backlog of {{ $labels.store }} does not shrink"
      - alert: ArchistarErasureOverdue
        expr: time() - archistar_gateway_erasure_timestamp_seconds > 86400
        labels: { severity: warning }
        annotations:
          summary: An erasure has not reached every store within a day
      - alert: ArchistarAccessLogFails
        expr: >-
          archistar_gateway_access_log_failing == 1
          or increase(archistar_gateway_access_log_lost_total[15m]) > 0
        labels: { severity: critical }
        annotations:
          summary: The access log cannot be written; is the disk full?
      - alert: ArchistarAccessLogRolledBack
        expr: resets(archistar_gateway_access_log_entries[1d]) > 0
        labels: { severity: critical }
        annotations:
          summary: The access log was deleted or replaced by an older copy
      - alert: ArchistarPasswordGuessing
        expr: increase(archistar_gateway_login_failures_total[10m]) > 20
        labels: { severity: warning }
        annotations:
          summary: Many logins to the console fail

  - name: archistar-node
    rules:
      - alert: ArchistarLinkAlarm
        expr: archistar_link_alarm == 1
        labels: { severity: critical }
        annotations:
          summary: "The link to {{ $labels.peer }} looks tampered with, or gets no usable time tags"
      - alert: ArchistarLinkDown
        expr: archistar_link_up == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The link to {{ $labels.peer }} is down"
      - alert: ArchistarLinkWithoutKey
        expr: archistar_link_has_key == 0 and archistar_link_up == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The link to {{ $labels.peer }} has no key"
      - alert: ArchistarQberHigh
        expr: archistar_link_qber > 0.06
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The error rate to {{ $labels.peer }} is above 6%"
      - alert: ArchistarReserveLow
        # A link without a fibre measures no error rate, and holds no reserve.
        expr: archistar_link_stock_bits < 100000 and ignoring (direction) archistar_link_qber >= 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The link to {{ $labels.peer }} has little key to {{ $labels.direction }}"
      - alert: ArchistarTunnelDown
        expr: archistar_ipsec_up == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "The IPsec tunnel to {{ $labels.peer }} is closed"
      - alert: ArchistarCertificateExpires
        expr: archistar_certificate_expiry_timestamp_seconds - time() < 30 * 86400
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.file }} expires within 30 days"

  - name: archistar-offload
    rules:
      - alert: ArchistarOffloadLied
        expr: increase(archistar_offload_server_lies_total[1h]) > 0
        labels: { severity: critical }
        annotations:
          summary: "The offload server {{ $labels.server }} gave a false answer"
      - alert: ArchistarOffloadBenched
        expr: avg_over_time(archistar_offload_server_benched[10m]) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The offload server {{ $labels.server }} gets no work"
      - alert: ArchistarOffloadRefuses
        expr: rate(archistar_offload_tenant_refusals_total[5m]) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.tenant }} is refused with {{ $labels.status }}"
      - alert: ArchistarOffloadSlow
        expr: histogram_quantile(0.95, rate(archistar_offload_request_seconds_bucket[5m])) > 2
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Answers take over 2 s; add workers

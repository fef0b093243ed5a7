{{- range $component := include "offload.components" . | splitList " " }}
{{- $pods := index $.Values $component }}
{{- $serves := eq $component "server" }}
{{- $tls := and $serves $.Values.tls.secretName }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "offload.name" $ }}-{{ $component }}
  labels: {{- include "offload.labels" $ | nindent 4 }}
spec:
  {{- if not $.Values.autoscaling.enabled }}
  replicas: {{ int $pods.minReplicas }}
  {{- end }}
  selector:
    matchLabels: {{- include "offload.labels" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $component }}
  template:
    metadata:
      labels: {{- include "offload.labels" $ | nindent 8 }}
        app.kubernetes.io/component: {{ $component }}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "7601"
        # Only the tenants and the certificates are reloaded; these need new pods.
        checksum/settings: {{ list $.Values.operator $.Values.tls $.Values.nats | toJson | sha256sum }}
    spec:
      automountServiceAccountToken: false
      # Draining takes at most the longest deadline, 60 s.
      terminationGracePeriodSeconds: 70
      {{- with $.Values.image.pullSecrets }}
      imagePullSecrets: {{- toYaml . | nindent 8 }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: {{ $component }}
          image: "{{ $.Values.image.repository }}:{{ $.Values.image.tag | default $.Chart.AppVersion }}"
          args:
            - {{ ternary "serve" "worker" $serves }}
            - --config=/etc/archistar/offload.toml
            - --threads={{ int $pods.cores }}
          env:
            - {name: ARCHISTAR_LOG_FORMAT, value: json}
          ports:
            - {name: admin, containerPort: 7601}
            {{- if $serves }}
            - {name: api, containerPort: 7600}
          lifecycle:
            # New connections still arrive until the Service has dropped the pod.
            preStop: {exec: {command: [sleep, "5"]}}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
          resources:
            requests: {cpu: {{ int $pods.cores }}, memory: {{ quote $pods.memory }}}
            limits: {memory: {{ quote $pods.memory }}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/archistar}
            {{- if $tls }}
            - {name: tls, mountPath: /run/tls}
            {{- end }}
            {{- if $.Values.nats.tokenSecretName }}
            - {name: nats, mountPath: /run/nats}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ include "offload.name" $ }}}
        {{- with $tls }}
        - name: tls
          secret: {secretName: {{ quote . }}, defaultMode: 0440}
        {{- end }}
        {{- with $.Values.nats.tokenSecretName }}
        - name: nats
          secret: {secretName: {{ quote . }}, defaultMode: 0440}
        {{- end }}
{{- end }}

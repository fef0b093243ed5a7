image:
  # Build it from ../Dockerfile, and push it where the cluster finds it.
  repository: archistar-offload
  # The chart's appVersion, if empty.
  tag: ""
  # As in [{name: registry}].
  pullSecrets: []

service:
  # Sites outside the cluster need LoadBalancer or NodePort. TLS must reach the pods unopened.
  type: ClusterIP
  port: 7600
  annotations: {}

tls:
  # A Secret with certificate.pem, key.pem and ca.pem, as provisioning writes them. Without one,
  # the service speaks plain HTTP to whoever reaches it.
  secretName: ""
  # Whether the Secret also holds crl.pem.
  crl: true

# Who runs the service. Only with this does it amplify secret shares.
operator: ""

# Quotas by the common name of each tenant's certificate. A change needs no restart.
#   hospital-a: {share: 2, rate_bps: 1000000, queue_jobs: 64}
tenants: {}

nats:
  # With a NATS server, workers decode and the servers only pass frames on.
  url: ""
  # A Secret with the key `token`, if that server asks for one.
  tokenSecretName: ""
  # The frames that each server has with the workers at once.
  inFlight: 32

server:
  cores: 2
  memory: 1Gi
  # The first of these is the number of replicas without autoscaling.
  minReplicas: 2
  maxReplicas: 8

worker:
  cores: 2
  memory: 256Mi
  minReplicas: 3
  maxReplicas: 32

autoscaling:
  enabled: true
  cpuPercent: 70

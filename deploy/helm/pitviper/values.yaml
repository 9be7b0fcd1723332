# docs/cluster.md is the manual, and ../examples has values to start from.

image:
  # Required: where you pushed the image of deploy/Dockerfile.
  repository: ""
  # By default, the chart's appVersion. TAG@sha256:... pins a digest.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Each is a `value`, or the `key` of an `existingSecret`. The chart makes none up, so no upgrade changes one.
secrets:
  # Required: what the roles share. 16 characters or more.
  clusterToken: {value: "", existingSecret: "", key: cluster-token}
  # Required: postgresql://USER:PASSWORD@HOST/NAME, for accounts, sessions and the log.
  databaseUrl: {value: "", existingSecret: "", key: database-url}
  adminPassword: {value: "", existingSecret: "", key: admin-password}
  s3AccessKeyId: {value: "", existingSecret: "", key: s3-access-key-id}
  s3SecretAccessKey: {value: "", existingSecret: "", key: s3-secret-access-key}
  # Other MRML servers to search, as --engine takes them, with spaces between. They may hold passwords.
  engines: {value: "", existingSecret: "", key: engines}

# Required: `url` or `claim`.
store:
  # s3://BUCKET/PREFIX
  url: ""
  # For a server other than AWS.
  endpoint: ""
  region: ""
  # The pods get their credentials through serviceAccount or extraEnv, and need no keys.
  workloadIdentity: false
  # A ReadWriteMany claim, on a file system with hard links.
  claim: ""

# The first admin, who is made if missing. With no name, none is.
admin:
  name: admin
# While there are no accounts, let anyone search every collection. It needs an empty admin.name.
public: false
# How clients reach the HTTP port. By default the Ingress's host, or else a forwarded port on 127.0.0.1.
publicUrl: ""

# Each is indexed by a Job, and then on its schedule if it has one.
collections: {}
#  maps:                         # up to 15 lower-case letters, digits and hyphens
#    claim: scans                # required: the claim that holds the pictures
#    subPath: maps
#    name: Old maps              # by default, the key
#    schedule: "0 3 * * *"
#    originals: true             # gateways mount the claim too, and serve more than thumbnails
#    extraArgs: [--annotations=/photos/maps/titles.csv]

# In each role, cacheGiB bounds the volume for copies of files on S3.
gateway:
  replicas: 2
  # Uploads wait here too, and so do the segments that are merged after uploads and edits.
  cacheGiB: 10
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {memory: 2Gi}
  extraArgs: []
  nodeSelector: {}
  tolerations: []
  affinity: {}

coordinator:
  replicas: 2
  # Workers that hold each shard.
  shardReplicas: 2
  shardBy: images
  cacheGiB: 5
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {memory: 2Gi}
  # Such as --place=maps=pitviper-worker-0,pitviper-worker-1
  extraArgs: []
  nodeSelector: {}
  tolerations: []
  affinity: {}

worker:
  replicas: 3
  cacheGiB: 10
  # Keep each worker's cache on a claim of its own, so that a restart downloads nothing.
  persistentCache: false
  storageClass: ""
  # In a rolling update, how long a new worker has to load its shards before the next one stops.
  minReadySeconds: 30
  # Shards are searched in the page cache, which counts against the limit.
  resources:
    requests: {cpu: "1", memory: 2Gi}
    limits: {memory: 4Gi}
  extraArgs: []
  nodeSelector: {}
  tolerations: []
  affinity: {}

indexer:
  # It would otherwise start one for each of the node's cores, whatever its own share is.
  processes: 2
  cacheGiB: 10
  resources:
    requests: {cpu: "2", memory: 1Gi}
    limits: {memory: 4Gi}
  nodeSelector: {}
  tolerations: []
  affinity: {}

service:
  type: ClusterIP
  httpPort: 8080
  mrmlPort: 12789
  annotations: {}

# For HTTP alone: MRML is plain TCP.
ingress:
  # With no host, there is no Ingress.
  host: ""
  className: ""
  tlsSecret: ""
  annotations: {}

# The names of Secrets with tls.crt and tls.key.
tls:
  # Between the roles. It also needs ca.crt, and must bear the names of the coordinator and worker Services.
  clusterSecret: ""
  # On the gateway's HTTP and MRML ports.
  gatewaySecret: ""
  # Open the gateway to the outside without TLS, although passwords then travel in the clear.
  allowPlaintext: false

networkPolicy:
  enabled: true
  # Who may reach the gateways, as NetworkPolicy peers. With none, anyone may.
  clients: []
  # Who may read the metrics. With none, nobody may.
  monitors:
    - namespaceSelector: {}
  # With any rules, the pods can reach only each other, DNS and these. Allow the database and S3.
  egress: []

serviceAccount:
  # An existing one. With no name, the chart makes one.
  name: ""
  annotations: {}

logs:
  level: info
  format: json
prometheusAnnotations: true

# A role pauses while Services stop sending to it, and then drains for up to 25 seconds.
preStopSeconds: 5
terminationGracePeriodSeconds: 40

podAnnotations: {}
podLabels: {}
extraEnv: []
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

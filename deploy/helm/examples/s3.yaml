# A store on S3, TLS between the roles, an Ingress, and indexing every night.
image:
  repository: registry.example/pitviper
store:
  url: s3://archive/pitviper
  region: eu-west-1
secrets:
  clusterToken: {existingSecret: pitviper-secrets}
  databaseUrl: {existingSecret: pitviper-secrets}
  adminPassword: {existingSecret: pitviper-secrets}
  s3AccessKeyId: {existingSecret: pitviper-secrets}
  s3SecretAccessKey: {existingSecret: pitviper-secrets}
collections:
  photos:
    claim: photos
    schedule: "0 3 * * *"
    originals: true
worker:
  persistentCache: true
tls:
  clusterSecret: pitviper-cluster-tls
ingress:
  host: pictures.example
  tlsSecret: pictures-tls

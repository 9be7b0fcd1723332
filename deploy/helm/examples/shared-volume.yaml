# The least that a cluster needs: an image, a store, and a Secret with cluster-token, database-url and admin-password.
image:
  repository: registry.example/pitviper
store:
  claim: pitviper-store
secrets:
  clusterToken: {existingSecret: pitviper-secrets}
  databaseUrl: {existingSecret: pitviper-secrets}
  adminPassword: {existingSecret: pitviper-secrets}
collections:
  photos:
    claim: photos
    originals: true

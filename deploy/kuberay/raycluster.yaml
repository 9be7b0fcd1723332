# Ray nodes that index for the release `pitviper`, installed with ../helm/examples/s3.yaml.
# It needs the KubeRay operator, an image built with the ray extra, and a ray-token in pitviper-secrets.
# The driver must run on a node, so start it on the head:
#
#   kubectl exec service/pitviper-ray-head-svc -- pitviper index /photos/photos --ray auto
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: pitviper-ray
spec:
  headGroupSpec:
    rayStartParams:
      # The head's cores are for the driver.
      num-cpus: "0"
      include-dashboard: "false"
      node-manager-port: "6380"
    template: &node
      spec:
        enableServiceLinks: false
        automountServiceAccountToken: false
        securityContext:
          runAsNonRoot: true
          runAsUser: 10001
          runAsGroup: 10001
          fsGroup: 10001
          seccompProfile: {type: RuntimeDefault}
        containers:
          - name: ray
            image: registry.example/pitviper:0.1.0-ray
            envFrom:
              - configMapRef: {name: pitviper-store}
            env:
              - {name: PITVIPER_CACHE_SIZE, value: 7GiB}
              - {name: RAY_USAGE_STATS_ENABLED, value: "0"}
              - {name: RAY_AUTH_MODE, value: token}
              - name: RAY_AUTH_TOKEN
                valueFrom: {secretKeyRef: {name: pitviper-secrets, key: ray-token}}
              - name: AWS_ACCESS_KEY_ID
                valueFrom: {secretKeyRef: {name: pitviper-secrets, key: s3-access-key-id}}
              - name: AWS_SECRET_ACCESS_KEY
                valueFrom: {secretKeyRef: {name: pitviper-secrets, key: s3-secret-access-key}}
            # KubeRay tells Ray of its cores and memory by these limits.
            resources:
              requests: {cpu: "4", memory: 8Gi, ephemeral-storage: 20Gi}
              limits: {cpu: "4", memory: 8Gi}
            # KubeRay's own probes ask Ray's dashboard agent, which the ray extra does not install.
            readinessProbe:
              tcpSocket: {port: 6380}
            livenessProbe:
              tcpSocket: {port: 6380}
              initialDelaySeconds: 60
              failureThreshold: 12
            securityContext:
              allowPrivilegeEscalation: false
              readOnlyRootFilesystem: true
              capabilities: {drop: [ALL]}
            volumeMounts:
              # At the path that the chart gives the collection `photos`.
              - {name: photos, mountPath: /photos/photos, readOnly: true}
              - {name: cache, mountPath: /var/cache/pitviper}
              - {name: tmp, mountPath: /tmp}
        volumes:
          - {name: photos, persistentVolumeClaim: {claimName: photos, readOnly: true}}
          - {name: cache, emptyDir: {sizeLimit: 10Gi}}
          - {name: tmp, emptyDir: {sizeLimit: 10Gi}}
  workerGroupSpecs:
    - groupName: indexers
      replicas: 4
      minReplicas: 0
      maxReplicas: 32
      rayStartParams:
        node-manager-port: "6380"
      template: *node
---
# Whoever reaches Ray with its token can run any code there.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: pitviper-ray
spec:
  podSelector:
    matchLabels: {ray.io/cluster: pitviper-ray}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {ray.io/cluster: pitviper-ray}

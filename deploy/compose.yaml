# A cluster on one machine. Its settings are in example.env, and its manual is docs/cluster.md.
name: pitviper

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  networks: [inner]
  restart: unless-stopped
  logging:
    driver: local

x-pitviper: &pitviper
  <<: *confined
  # The gateway's entry builds it.
  image: pitviper:local
  pull_policy: never
  init: true
  tmpfs: ["/tmp:size=256m,mode=1777"]
  # A role drains for up to 25 seconds.
  stop_grace_period: 35s

x-health: &health
  interval: 30s
  timeout: 10s
  start_period: 5m
  start_interval: 2s

x-role-variables: &role-variables
  PITVIPER_HOST: 0.0.0.0
  PITVIPER_MONITOR_PORT: 9090
  PITVIPER_CLUSTER_TOKEN: ${CLUSTER_TOKEN:?run ./write-env FOLDER, or see example.env}

x-database-variables: &database-variables
  PITVIPER_DATABASE: postgresql://pitviper@postgres/pitviper
  # Apart from the URL, where some characters would need escapes.
  PGPASSWORD: &database-password ${DATABASE_PASSWORD:?run ./write-env FOLDER, or see example.env}

x-role: &role
  <<: *pitviper
  environment: *role-variables
  volumes: ["store:/var/lib/pitviper:ro"]
  healthcheck:
    <<: *health
    test:
      - CMD
      - python
      - -Ic
      - |
        import http.client, sys
        monitor = http.client.HTTPConnection("127.0.0.1", 9090)
        monitor.request("GET", "/ready")
        reply = monitor.getresponse()
        sys.exit(0 if reply.status == 200 else reply.read().decode())

x-photos: &photos
  type: bind
  source: ${PHOTOS:?run ./write-env FOLDER, or see example.env}
  # A collection remembers its folder, so the gateway finds the originals where the indexer did.
  target: /photos
  read_only: true
  bind:
    create_host_path: false

services:
  gateway:
    <<: *role
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [gateway]
    environment:
      <<: [*role-variables, *database-variables]
      PITVIPER_COORDINATORS: coordinator
      PITVIPER_PUBLIC_URL: ${PUBLIC_URL:-http://127.0.0.1:${HTTP_PORT:-8080}}
    volumes: ["store:/var/lib/pitviper", *photos]
    group_add: &photos-group ["${PHOTOS_GROUP:-10001}"]
    networks: [inner, outer]
    ports:
      - {host_ip: "${PUBLISH_ADDRESS:-127.0.0.1}", published: "${HTTP_PORT:-8080}", target: 8080}
      - {host_ip: "${PUBLISH_ADDRESS:-127.0.0.1}", published: "${MRML_PORT:-12789}", target: 12789}
    depends_on:
      first-admin: {condition: service_completed_successfully}
      postgres: {condition: service_healthy}
      coordinator: {condition: service_started}

  coordinator:
    <<: *role
    command: [coordinator, --replicas=2]
    environment:
      <<: *role-variables
      PITVIPER_WORKERS: worker-1,worker-2,worker-3
    # It would find them later too. This way it also stops before them.
    depends_on: [worker-1, worker-2, worker-3]

  worker-1:
    <<: *role
    command: [worker, --worker-name=worker-1]

  worker-2:
    <<: *role
    command: [worker, --worker-name=worker-2]

  worker-3:
    <<: *role
    command: [worker, --worker-name=worker-3]

  indexer:
    <<: *pitviper
    command: [index, /photos, --watch, "--name=${COLLECTION:-photos}"]
    volumes: ["store:/var/lib/pitviper", *photos]
    group_add: *photos-group
    healthcheck:
      <<: *health
      # So that `up --wait` returns once there is something to search.
      test: [CMD-SHELL, "pitviper collections --json | grep -q images"]

  first-admin:
    <<: *pitviper
    command: [users, add, --role=admin, --if-missing, --, "${ADMIN_NAME:-admin}"]
    environment:
      <<: *database-variables
      PITVIPER_PASSWORD: ${ADMIN_PASSWORD:?run ./write-env FOLDER, or see example.env}
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    <<: *confined
    image: postgres:17
    user: postgres
    environment:
      POSTGRES_USER: pitviper
      POSTGRES_DB: pitviper
      POSTGRES_PASSWORD: *database-password
    volumes: ["database:/var/lib/postgresql/data"]
    tmpfs: ["/tmp:mode=1777", "/var/run/postgresql:mode=1777"]
    healthcheck:
      <<: *health
      # Over TCP, because while the image sets a database up, a passing server answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=pitviper]

networks:
  inner:
    internal: true
  outer:

volumes:
  store:
  database:

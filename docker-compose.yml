# Cyclescope for a team. docs/deployment.md says what to put in .env.
name: cyclescope

x-cyclescope: &cyclescope
  build: .
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: [/tmp]
  restart: unless-stopped
  environment:
    CYCLESCOPE_URL: ${CYCLESCOPE_URL:?the address that users open, such as https://cyclescope.example.com}
    CYCLESCOPE_SECRET_KEY: ${CYCLESCOPE_SECRET_KEY:?make one with openssl rand -hex 32}
    DATABASE_URL: postgresql://cyclescope:${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}@postgres/cyclescope
    REDIS_URL: redis://redis
    # Passed on if they are set.
    CYCLESCOPE_PROXY_USER_HEADER:
    CYCLESCOPE_TRUSTED_PROXIES:
    CYCLESCOPE_UPLOAD_MB:
    CYCLESCOPE_READ_MEMORY_MB:
    CYCLESCOPE_READ_SECONDS:
    CYCLESCOPE_RUN_MEMORY_MB:
    CYCLESCOPE_RUN_SECONDS:
    CYCLESCOPE_UPLOADS_PER_HOUR:
    CYCLESCOPE_CONCURRENT_RUNS:
    CYCLESCOPE_STORAGE_MB:
    CYCLESCOPE_RETENTION_DAYS:
    CYCLESCOPE_HISTORY_DAYS:
    CYCLESCOPE_HISTORY_MB:
    CYCLESCOPE_CHECK_SECONDS:
    CYCLESCOPE_WORKER_PLACES:
    CYCLESCOPE_LEASE_SECONDS:
    CYCLESCOPE_LONG_JOB_SECONDS:
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}
  healthcheck:
    test: [CMD, cyclescope, health]
    interval: 30s
    timeout: 10s
    start_period: 30s

services:
  migrate:
    <<: *cyclescope
    command: [cyclescope, manage, migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck: {disable: true}

  web:
    <<: *cyclescope
    command: [cyclescope, web, --host, 0.0.0.0, --port, "8000"]
    # For a proxy on this machine that ends TLS.
    ports: ["${CYCLESCOPE_LISTEN:-127.0.0.1:8000}:8000"]
    # Uploads wait here while they are read, and can be too big for memory.
    tmpfs: []
    volumes: [/tmp]
    healthcheck:
      test: [CMD, cyclescope, health, --port, "8000"]
      interval: 15s
      timeout: 10s
      start_period: 30s

  worker:
    <<: *cyclescope
    command: [cyclescope, worker]
    deploy: {replicas: 2}

  sweeper:
    <<: *cyclescope
    command: [cyclescope, sweep]

  # It starts with `--profile record`. docs/recorder.md says what it needs.
  recorder:
    <<: *cyclescope
    profiles: [record]
    command: [cyclescope, record, --kubeconfig, /run/secrets/kubeconfig, "--owner=${CYCLESCOPE_RECORDER_OWNER:-}"]
    secrets: [kubeconfig]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: cyclescope
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, cyclescope]
      interval: 5s

  redis:
    image: redis:7
    # It carries only wake-ups, so there is nothing to keep.
    command: [redis-server, --save, ""]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

secrets:
  kubeconfig:
    file: ${CYCLESCOPE_KUBECONFIG:-./kubeconfig}

volumes:
  database:

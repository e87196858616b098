# Needs POSTGRES_PASSWORD and DECOCT_API_KEYS, from the shell or from .env. See docs/deployment.md.
name: decoct

x-variables: &variables
  DECOCT_DATABASE_URL: postgresql://decoct@postgres:5432/decoct
  DECOCT_BROKER_URL: redis://redis:6379/0
  PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD to a new secret}

# Each of these brings the tables up to date as it starts.
x-decoct: &decoct
  env_file:
    - path: .env # any other DECOCT_* or AWS_* settings
      required: false
  volumes: [data:/data]
  networks: [default, backend]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
  init: true
  restart: unless-stopped
  stop_grace_period: 15s
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

x-worker-health: &worker-health
  test: [CMD, decoct, worker, --check]
  interval: 30s
  timeout: 20s
  start_period: 120s

services:
  api:
    <<: *decoct
    build: { context: ., target: api }
    command: [decoct, api, --host, 0.0.0.0, --port, "8000", --processes, "2"]
    environment:
      <<: *variables
      DECOCT_API_KEYS: ${DECOCT_API_KEYS:?set DECOCT_API_KEYS to NAME:SECRET pairs}
    ports: ["${PUBLISH:-127.0.0.1:8000}:8000"]
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/health')"]
      interval: 10s
      timeout: 5s
      start_period: 30s

  worker:
    <<: *decoct
    profiles: ["", cpu] # "" holds when none is named: beside gpu-worker, both would claim the whole machine
    build: { context: ., target: worker }
    command: [decoct, worker]
    environment: *variables
    healthcheck: *worker-health

  gpu-worker:
    <<: *decoct
    profiles: [gpu]
    build: { context: ., target: worker-cuda }
    command: [decoct, worker]
    environment:
      <<: *variables
      DECOCT_GPUS: ${GPUS:-0}
    healthcheck: *worker-health
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: all, capabilities: [gpu] }]

  redis:
    image: redis:8-alpine
    command: [redis-server, --appendonly, "yes"]
    volumes: [redis:/data]
    networks: [backend]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  postgres:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: decoct
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD to a new secret}
    volumes: [postgres:/var/lib/postgresql/data]
    networks: [backend]
    restart: unless-stopped
    healthcheck:
      # Over TCP, since the image first runs a server on its socket alone to set the database up.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, decoct]
      interval: 5s

networks:
  backend:
    internal: true

volumes:
  data:
  redis:
  postgres:

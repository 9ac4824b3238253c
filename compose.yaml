# Three NATS nodes and two workers, on one machine:
#   TURNGATE_TOKEN=$(openssl rand -hex 16) docker compose up --build

x-nats: &nats
  image: nats:2.15
  restart: unless-stopped

x-worker: &worker
  build: .
  restart: unless-stopped
  stop_grace_period: 15s
  environment:
    TURNGATE_TOKEN: ${TURNGATE_TOKEN:?set TURNGATE_TOKEN}
    TURNGATE_NATS_URL: nats://nats1:4222,nats://nats2:4222,nats://nats3:4222
    TURNGATE_REPLICAS: 3
    TURNGATE_MAX_STORAGE_MB: 30720 # max_file_store, times the replicas
  networks: [default, storage]

services:
  nats1:
    <<: *nats
    command: [--config, /etc/nats/nats.conf, --name, nats1]
    volumes: ["./deploy/nats.conf:/etc/nats/nats.conf:ro", "nats1:/data"]
    networks: [storage]
  nats2:
    <<: *nats
    command: [--config, /etc/nats/nats.conf, --name, nats2]
    volumes: ["./deploy/nats.conf:/etc/nats/nats.conf:ro", "nats2:/data"]
    networks: [storage]
  nats3:
    <<: *nats
    command: [--config, /etc/nats/nats.conf, --name, nats3]
    volumes: ["./deploy/nats.conf:/etc/nats/nats.conf:ro", "nats3:/data"]
    networks: [storage]
  worker1:
    <<: *worker
    ports: ["127.0.0.1:8080:8080"]
  worker2:
    <<: *worker
    ports: ["127.0.0.1:8081:8080"]

# NATS has no password here, so it is on a network of its own, with no published port.
networks:
  storage: {internal: true}

volumes:
  nats1:
  nats2:
  nats3:

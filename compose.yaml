# Three NATS nodes and two workers, on one machine. Every compose command reads the token from .env:
#   echo "TURNGATE_TOKEN=$(openssl rand -hex 16)" >> .env
#   docker compose up --build --detach

x-nats: &nats
  image: nats:2.15
  restart: unless-stopped

x-worker: &worker
  build: .
  restart: unless-stopped
  stop_grace_period: 15s
  environment:
    TURNGATE_TOKEN: ${TURNGATE_TOKEN:?put it in .env, as the top of compose.yaml shows}
    TURNGATE_NATS_URL: nats://nats1:4222,nats://nats2:4222,nats://nats3:4222
    TURNGATE_REPLICAS: 3
    TURNGATE_MAX_STORAGE_MB: 30720 # max_file_store, times the replicas
    # A name with no value comes from .env or the shell. If neither has it, it stays unset and keeps its default.
    TURNGATE_STAFF_TOKEN:
    TURNGATE_ALLOWED_ORIGINS:
    TURNGATE_NAMESPACE:
    TURNGATE_DEDUPE_WINDOW:
    TURNGATE_RETENTION:
    TURNGATE_MAX_PENDING:
    TURNGATE_MAX_RATE:
    TURNGATE_MAX_CONNECTIONS:
    TURNGATE_QUIET:
    TURNGATE_ADAPTIVE:
    TURNGATE_MAX_WAIT:
    TURNGATE_MAX_DISCARDS:
    TURNGATE_SPECULATE:
    TURNGATE_LEASE_TTL:
    TURNGATE_CONCURRENCY:
    TURNGATE_DRAIN_TIMEOUT:
    TURNGATE_MODEL_KIND:
    TURNGATE_MODEL_URL:
    TURNGATE_MODEL_NAME:
    TURNGATE_MODEL_API_KEY:
    TURNGATE_MODEL_MAX_TOKENS:
    TURNGATE_MODEL_PARAMS:
    TURNGATE_MODEL_TEXT_ONLY:
    TURNGATE_MODEL_TIMEOUT:
    TURNGATE_MODEL_ATTEMPTS:
    TURNGATE_MODEL_RETRY_FOR:
    TURNGATE_HISTORY_LINES:
    TURNGATE_HISTORY_BYTES:
    TURNGATE_FAILURE_TEXT:
    TURNGATE_SYSTEM_PROMPT:
    TURNGATE_ECHO_DELAY:
    TURNGATE_TRANSCRIBE_URL:
    TURNGATE_TRANSCRIBE_MODEL:
    TURNGATE_TRANSCRIBE_API_KEY:
    TURNGATE_WEBHOOK_URL:
    TURNGATE_EVENTS_URL:
    TURNGATE_WEBHOOK_SECRET:
    TURNGATE_DELIVERY_TIMEOUT:
    TURNGATE_DELIVERY_RETRY_FOR:
    TURNGATE_CHATWOOT_URL:
    TURNGATE_CHATWOOT_TOKEN:
    TURNGATE_CHATWOOT_WEBHOOK_SECRET:
    TURNGATE_CHATWOOT_ALLOW:
    TURNGATE_SLACK_TOKEN:
    TURNGATE_SLACK_SIGNING_SECRET:
    TURNGATE_SLACK_API_URL:
    TURNGATE_SLACK_ALLOW:
    TURNGATE_SLACK_STAFF:
    TURNGATE_TELEGRAM_TOKEN:
    TURNGATE_TELEGRAM_WEBHOOK_SECRET:
    TURNGATE_TELEGRAM_API_URL:
    TURNGATE_TELEGRAM_ALLOW:
    TURNGATE_TELEGRAM_STAFF:
    TURNGATE_TELEGRAM_PREVIEWS:
    TURNGATE_WHATSAPP_TOKEN:
    TURNGATE_WHATSAPP_APP_SECRET:
    TURNGATE_WHATSAPP_VERIFY_TOKEN:
    TURNGATE_WHATSAPP_API_URL:
    TURNGATE_WHATSAPP_ALLOW:
    TURNGATE_WHATSAPP_NUMBERS:
    TURNGATE_REPLY_FORMAT:
    TURNGATE_ADDRESSED_ONLY:
    TURNGATE_STAFF_PAUSE:
    TURNGATE_RESEND_UNKNOWN:
    TURNGATE_OWN_CHANNEL:
    TURNGATE_LOOP_LIMIT:
    TURNGATE_LOOP_LIMIT_ALL:
    TURNGATE_DOCS_UNGATED:
    TURNGATE_LOG_LEVEL:
    OTEL_EXPORTER_OTLP_ENDPOINT:
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT:
    OTEL_EXPORTER_OTLP_PROTOCOL:
    OTEL_EXPORTER_OTLP_HEADERS:
    OTEL_EXPORTER_OTLP_COMPRESSION:
    OTEL_EXPORTER_OTLP_TIMEOUT:
    OTEL_SERVICE_NAME:
    OTEL_RESOURCE_ATTRIBUTES:
    OTEL_TRACES_SAMPLER:
    OTEL_TRACES_SAMPLER_ARG:
    OTEL_SDK_DISABLED:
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

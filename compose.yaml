# echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" > .env && docker compose up
# Other settings, such as FACEMASH_URL, go in .env too.

services:
  web:
    build: .
    restart: unless-stopped
    stop_grace_period: 30s
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["data:/data"]
    env_file: .env
    environment:
      FACEMASH_URL: ${FACEMASH_URL:-http://127.0.0.1:8000}
      FACEMASH_DATABASE_URL: postgres://facemash:${POSTGRES_PASSWORD:?set it in .env}@postgres/facemash
      FACEMASH_CACHE_URL: redis://valkey:6379/0
      FACEMASH_PROXY: ${FACEMASH_PROXY:-172.28.14.1} # a proxy on the host arrives from the network's gateway
    depends_on:
      postgres: { condition: service_healthy }
      valkey: { condition: service_started }

  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256m
    volumes: ["postgres:/var/lib/postgresql/data"]
    environment:
      POSTGRES_USER: facemash
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "facemash"]
      interval: 2s
      retries: 30

  valkey:
    image: valkey/valkey:8
    restart: unless-stopped
    command: ["valkey-server", "--save", "", "--maxmemory", "256mb", "--maxmemory-policy", "allkeys-lru"]

networks:
  default:
    ipam:
      config: [{ subnet: 172.28.14.0/24, gateway: 172.28.14.1 }]

volumes:
  data:
  postgres:

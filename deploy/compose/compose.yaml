# Lockgate with PostgreSQL, on this machine's loopback. docs/guides/deploy.md says how to start it.
name: lockgate

services:
  lockgate:
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
    environment:
      LOCKGATE_SECRET: ${LOCKGATE_SECRET:?set it in .env}
      LOCKGATE_PREVIOUS_SECRET: ${LOCKGATE_PREVIOUS_SECRET:-}
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      ADMIN_KEY: ${ADMIN_KEY:?set it in .env}
    ports:
      - 127.0.0.1:8470:8470
      - 127.0.0.1:8471:8471
    # The folder and not its files, or an editor's rename would never reach the container.
    volumes:
      - ./config:/etc/lockgate:ro
      - mark:/var/lib/lockgate
    networks: [default, store]
    depends_on:
      postgres:
        condition: service_healthy
    init: true
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 40s
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: lockgate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - store:/var/lib/postgresql/data
    networks: [store]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=lockgate]
      interval: 2s
      retries: 30
    restart: unless-stopped

networks:
  store:
    internal: true

volumes:
  store:
  # Shows if the store has gone back in time, so never restore it with that.
  mark:

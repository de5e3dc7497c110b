# docs/stack.md says how to make .env, and what has and has not been run.
name: pollwatch

x-influx: &influx
  POLLWATCH_INFLUX_URL: http://influxdb:8086
  POLLWATCH_INFLUX_DATABASE: pollwatch
  POLLWATCH_INFLUX_TOKEN: ${INFLUX_TOKEN:?Make .env as docs/stack.md shows}

x-pollwatch: &pollwatch
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Also for the secrets of the race's own sources and subscribers.
  env_file: [{ path: .env, required: false }]
  environment:
    <<: *influx
    POLLWATCH_KAFKA: kafka:9092
    POLLWATCH_GRAFANA_URL: http://grafana:3000
    POLLWATCH_GRAFANA_USER: admin
    POLLWATCH_GRAFANA_PASSWORD: ${GRAFANA_PASSWORD:?Make .env as docs/stack.md shows}
    POLLWATCH_AUTHOR_KEY: ${AUTHOR_KEY:?Make .env as docs/stack.md shows}
    POLLWATCH_STATE: /state
  volumes:
    - &race
      type: bind
      source: ${RACE:-./race}
      target: /race
      read_only: true
      bind: { create_host_path: false }
    - state:/state
  depends_on:
    kafka: { condition: service_healthy }
    influxdb: { condition: service_healthy }
    grafana: { condition: service_started }

services:
  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    # No port is published: this broker has no login, and its topics hold posts.
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      # With no replica, only the disk keeps an acknowledged record through a power cut.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test:
        - CMD-SHELL
        - /opt/kafka/bin/kafka-broker-api-versions.sh --bootstrap-server localhost:9092 >/dev/null
      interval: 30s
      timeout: 30s
      start_period: 90s

  influxdb:
    image: influxdb:2.9.1
    restart: unless-stopped
    ports: ["127.0.0.1:8086:8086"]
    environment:
      DOCKER_INFLUXDB_INIT_MODE: setup
      DOCKER_INFLUXDB_INIT_ORG: pollwatch
      DOCKER_INFLUXDB_INIT_BUCKET: pollwatch
      DOCKER_INFLUXDB_INIT_USERNAME: admin
      DOCKER_INFLUXDB_INIT_PASSWORD: ${INFLUX_PASSWORD:?Make .env as docs/stack.md shows}
      DOCKER_INFLUXDB_INIT_ADMIN_TOKEN: ${INFLUX_TOKEN:?Make .env as docs/stack.md shows}
      INFLUXD_REPORTING_DISABLED: "true"
    volumes: ["influxdb:/var/lib/influxdb2", "influxdb-config:/etc/influxdb2"]
    healthcheck:
      test: [CMD, influx, ping, --host, "http://localhost:8086"]
      interval: 10s
      start_period: 60s

  grafana:
    image: grafana/grafana:12.4.11
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      <<: *influx
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?Make .env as docs/stack.md shows}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/pollwatch/dashboards/race.json
    volumes:
      - grafana:/var/lib/grafana
      - ./dashboards/provisioning:/etc/grafana/provisioning:ro
      # One by one, or Grafana would take the alert rules' file for a dashboard.
      - ./dashboards/race.json:/etc/pollwatch/dashboards/race.json:ro
      - ./dashboards/candidate.json:/etc/pollwatch/dashboards/candidate.json:ro
      - ./dashboards/pipeline.json:/etc/pollwatch/dashboards/pipeline.json:ro
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 10s
      start_period: 60s

  collector:
    <<: *pollwatch
    command: [collect]

  worker:
    <<: *pollwatch
    command: [worker]
    deploy: { replicas: 2 }
    healthcheck:
      test: [CMD-SHELL, "find /tmp/heartbeat -mmin -1 | grep -q ."]
      interval: 30s
      start_period: 120s

  retrain:
    <<: *pollwatch
    # Polls and models are written beside race.toml, so this job has a folder of its own.
    entrypoint: [pollwatch, -C, /offline]
    command: [offline, --watch]
    volumes:
      - *race
      - offline:/offline

  demo:
    <<: *pollwatch
    profiles: [demo]
    restart: "no"
    command: [demo-stack, /state/demo]
    volumes: ["state:/state"]

volumes:
  kafka:
  influxdb:
  influxdb-config:
  grafana:
  state:
  offline:

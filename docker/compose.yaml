# GAZESTATE_TOKEN=a-long-random-string docker compose -f docker/compose.yaml up --build
name: gazestate

x-gazestate: &gazestate
  build:
    context: ..
    dockerfile: docker/Dockerfile
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  gazestate:
    <<: *gazestate
    environment:
      GAZESTATE_SOURCE: ${GAZESTATE_SOURCE:-red250://127.0.0.1}
      GAZESTATE_STATION: ${GAZESTATE_STATION:-station-1}
      GAZESTATE_TOKEN_FILE: /run/secrets/token
      GAZESTATE_ALLOW_HOST: gazestate
      GAZESTATE_MQTT: mqtt://mosquitto
    secrets: [token]
    volumes: ["data:/data"]
    ports:
      - 127.0.0.1:8765:8765
      # iView X sends here. For a real tracker, set SMI_REPLY_ADDRESS to the address that it sees.
      - ${SMI_REPLY_ADDRESS:-127.0.0.1}:5555:5555/udp
    depends_on: [mosquitto]

  emulator:
    <<: *gazestate
    command: [emulate, red250, "sim:"]
    network_mode: service:gazestate  # an emulator speaks only on loopback
    healthcheck:
      disable: true

  mosquitto:
    image: eclipse-mosquitto:2.0
    restart: unless-stopped
    volumes: ["./mosquitto.conf:/mosquitto/config/mosquitto.conf:ro"]
    ports: ["127.0.0.1:1883:1883"]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    secrets: [token]
    volumes: ["./prometheus.yml:/etc/prometheus/prometheus.yml:ro"]
    ports: ["127.0.0.1:9090:9090"]

secrets:
  token:
    environment: GAZESTATE_TOKEN

volumes:
  data:

# Three nodes and NATS behind Caddy, which does HTTPS. DOMAIN must point at this machine, and the
# firewall must let in TCP 80 and 443, and UDP and TCP 8081 to 8083.
# docs/cluster.md has the commands.
name: klms-cluster

include:
  - monitoring/compose.yaml

x-settings: &settings
  KLMS_PUBLIC_URL: https://${DOMAIN:?set it to the name of this server}
  KLMS_SECRET: ${KLMS_SECRET:?make one with openssl rand -hex 32}
  KLMS_ADVERTISE: ${ADVERTISE:-} # if DOMAIN is not the only address of the media ports
  KLMS_NATS: nats://nats:4222
  KLMS_TRUSTED_PROXY: 172.16.0.0/12,192.168.0.0/16 # Docker's networks; only Caddy can reach port 8080
  KLMS_METRICS_LISTEN: :9090

x-node: &node
  build: ..
  networks:
    default:
      aliases: [klms] # Prometheus finds every node under this name
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 45s # longer than the drain
  restart: unless-stopped

services:
  # Audio goes straight to a node, so each has a media port of its own.
  klms1:
    <<: *node
    environment: {<<: *settings, KLMS_MEDIA_PORT: 8081}
    ports: [8081:8081/udp, 8081:8081/tcp]
  klms2:
    <<: *node
    environment: {<<: *settings, KLMS_MEDIA_PORT: 8082}
    ports: [8082:8082/udp, 8082:8082/tcp]
  klms3:
    <<: *node
    environment: {<<: *settings, KLMS_MEDIA_PORT: 8083}
    ports: [8083:8083/udp, 8083:8083/tcp]

  nats: # it hears every room, so its port is not published
    image: nats:2
    restart: unless-stopped

  caddy:
    image: caddy:2
    environment:
      DOMAIN: ${DOMAIN}
    ports: ["80:80", "443:443"]
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - caddy:/data
    restart: unless-stopped

volumes:
  caddy:

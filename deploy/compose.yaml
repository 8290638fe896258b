# One server with HTTPS, Prometheus and Grafana. DOMAIN must point at this machine, and the
# firewall must let in TCP 443, and UDP and TCP 8081.
# docs/operations.md has the commands.
name: klms

include:
  - monitoring/compose.yaml

services:
  klms:
    build: ..
    environment:
      KLMS_PUBLIC_URL: https://${DOMAIN:?set it to the name of this server}
      KLMS_ACME: "true"
      KLMS_ADVERTISE: ${ADVERTISE:-} # if DOMAIN is not the only address of the media port
      KLMS_METRICS_LISTEN: :9090
    ports:
      - 443:8080
      - 8081:8081/udp
      - 8081:8081/tcp
    volumes:
      - klms:/data
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 45s # longer than the drain
    restart: unless-stopped

volumes:
  klms:

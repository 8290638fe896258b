# The settings of `klms serve --config klms.yaml`. As it stands, this file serves one machine, as the defaults do.
# Each key is also a flag (--media-port) and a variable (KLMS_MEDIA_PORT). A flag overrides a variable, which
# overrides this file. Paths are relative to the folder that klms runs in.

## Addresses

# The page, the signalling and the admin API. ":8080" is every interface.
listen: 127.0.0.1:8080

# Where people reach the page. Links start with it.
#public-url: https://voice.example.org

# All audio, over UDP and over TCP. Open both in the firewall, and publish them under this same number.
# 0 picks any free port.
media-port: 0

# The addresses at which clients reach the media port. By default they are this machine's own, the public
# URL's, and the one that a client reached the page on.
#advertise: [203.0.113.7, 192.168.1.20]

# A relay for clients that can reach neither UDP nor TCP on the media port, and its static-auth-secret.
#turn: ["turns:turn.example.org:443?transport=tcp"]
#turn-secret: the same as in turnserver.conf

## Access

# Signs the links. Make it with `openssl rand -hex 32`. Without one, a server that other machines can reach
# makes its own and keeps it in the user's configuration folder.
#secret-file: /etc/klms/secret

# HTTPS from files, which are read again once a minute,
#tls-cert: /etc/klms/fullchain.pem
#tls-key: /etc/klms/privkey.pem
# or from an ACME authority, which must reach this server on port 443 of the public URL,
#acme: true
#acme-directory: https://acme-v02.api.letsencrypt.org/directory
# or from a reverse proxy. Name it here, so that limits and logs see each client's own address.
#trusted-proxy: [127.0.0.1, 10.0.0.0/8]

## Rooms

# How many of a room's loudest talkers everyone hears, from 1 to 8.
talkers: 3

max-rooms: 5000
max-participants: 10000
max-room-size: 5000
# Participants whose audio is yet to connect.
max-handshakes: 5000
# For each IPv4 address or IPv6 /64.
max-joins-per-minute: 3000

## Gateway

# Streams encoded for clients without KLMS; one that talks and listens has two. The default is 50 for each core.
#max-transcodes: 100

# Participants that send and take plain RTP, such as ffmpeg or a PBX. They need no token, and nothing is encrypted.
#rtp-leg:
#  - room: lobby
#    name: Phone
#    codec: PCMU              # opus, G722, PCMU or PCMA
#    listen: 127.0.0.1:5004   # this server's own port for the leg
#    from: 127.0.0.1          # the one peer that is heard; add a port to insist on it
#    to: 127.0.0.1:6004       # where the room's mix goes

## Cluster

# Nodes with the same NATS servers and the same secret share their rooms.
#nats: [tls://nats.example.org:4222]
#nats-creds: /etc/klms/nats.creds
#nats-ca: /etc/klms/nats-ca.pem
#nats-cert: /etc/klms/nats-client.pem
#nats-key: /etc/klms/nats-client-key.pem

## Running

# /metrics and /debug/pprof/. They need no token, so keep this address private.
#metrics-listen: 127.0.0.1:9090

# How long calls may go on after SIGTERM.
drain-timeout: 30s

# debug, info, warn or error.
log-level: info

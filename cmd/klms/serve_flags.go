package main

import (
	"math"
	"net/url"
	"strconv"
	"time"

	"github.com/spf13/pflag"
	"go.uber.org/zap/zapcore"

	"github.com/klms-voice/klms/internal/config"
	"github.com/klms-voice/klms/internal/room"
	"github.com/klms-voice/klms/internal/secrets"
	"github.com/klms-voice/klms/server"
)

// settings are what an operator tells a server. Each is a flag, a KLMS_ variable and a key of the file.
type settings struct {
	flags      *pflag.FlagSet
	configFile string
	server     server.Config

	listen, metricsListen string
	publicURL             *url.URL
	secretFile            string
	drainTimeout          time.Duration
	logLevel              zapcore.Level

	tlsCert, tlsKey string
	acme            bool
	acmeDirectory   *url.URL

	natsCreds, natsCA, natsCert, natsKey string
}

func newSettings() *settings {
	f := config.NewSet()
	s := &settings{flags: f}
	c := &s.server
	f.StringVar(&s.configFile, "config", "", "YAML file `F` whose keys are the names of the server's flags")
	f.Var(config.One(&s.listen, "127.0.0.1:8080", parseHostPort), "listen", "`HOST:PORT` of the page, the signalling and the admin API")
	f.Var(config.One(&s.publicURL, "", parseWebURL), "public-url", "`URL` at which people reach the page")
	f.Var(config.One(&c.MediaPort, "", config.Between(0, math.MaxUint16)), "media-port", "UDP and TCP port `N` for all audio (default: any free one)")
	f.Var(config.Many(&c.Advertise, parseReachableIP), "advertise", "`IP` at which clients reach the media port; repeatable (default: this machine's, and the page's)")
	f.Var(config.Many(&c.TURN, parseTURN), "turn", "`URL` of a TURN server for clients; repeatable")
	f.StringVar(&c.TURNSecret, "turn-secret", "", "the TURN server's shared `SECRET`")

	f.Var(config.One(&c.Secret, "", secrets.Parse), "secret", "`SECRET` that signs tokens; better given as KLMS_SECRET, which ps does not show")
	f.StringVar(&s.secretFile, "secret-file", "", "file `F` that holds the secret (default: a random one, kept in the user's configuration folder)")
	f.StringVar(&s.tlsCert, "tls-cert", "", "serve HTTPS with the PEM certificate chain in `F`")
	f.StringVar(&s.tlsKey, "tls-key", "", "PEM file `F` with that certificate's key")
	f.BoolVar(&s.acme, "acme", false, "serve HTTPS with a certificate for the public URL, accepting its authority's terms")
	f.Var(config.One(&s.acmeDirectory, "", parseWebURL), "acme-directory", "`URL` of that authority (default: Let's Encrypt)")
	f.Var(config.Many(&c.TrustedProxies, parseNetwork), "trusted-proxy", "`NETWORK` of a proxy whose X-Forwarded-For is believed; repeatable")

	f.Var(config.One(&c.Talkers, strconv.Itoa(room.DefaultTalkers), config.Between(1, room.MaxTalkers)), "talkers", "forward each room's loudest `N` talkers")
	limit := func(to *int, initial, most int, name, usage string) {
		f.Var(config.One(to, strconv.Itoa(initial), config.Between(1, most)), name, usage)
	}
	limits, initial := &c.Limits, server.DefaultLimits
	limit(&limits.Rooms, initial.Rooms, math.MaxInt32, "max-rooms", "at most `N` rooms on this node")
	limit(&limits.Participants, initial.Participants, math.MaxInt32, "max-participants", "at most `N` participants on this node")
	limit(&limits.RoomSize, initial.RoomSize, math.MaxUint16, "max-room-size", "at most `N` participants in a room")
	limit(&limits.Handshakes, initial.Handshakes, math.MaxInt32, "max-handshakes", "at most `N` participants whose audio is yet to connect")
	limit(&limits.JoinsPerMinute, initial.JoinsPerMinute, math.MaxInt32, "max-joins-per-minute", "at most `N` joins a minute from one address")
	limit(&limits.Transcodes, initial.Transcodes, math.MaxInt32, "max-transcodes", "at most `N` streams encoded for clients without KLMS; the default is 50 for each core")
	f.Var(config.Records(&c.RTPLegs, legKeys, server.RTPLeg.Check), "rtp-leg", "a plain RTP participant, as a `LEG` such as room=lobby,codec=PCMU,listen=127.0.0.1:5004,from=127.0.0.1,to=127.0.0.1:6004; repeatable")

	f.Var(config.Many(&c.NATS, parseNATS), "nats", "share rooms with the other nodes on the NATS server at `URL`; repeatable")
	f.StringVar(&s.natsCreds, "nats-creds", "", "NATS credentials file `F`")
	f.StringVar(&s.natsCA, "nats-ca", "", "PEM file `F` with the authority of the NATS server's certificate")
	f.StringVar(&s.natsCert, "nats-cert", "", "PEM file `F` with a client certificate for NATS")
	f.StringVar(&s.natsKey, "nats-key", "", "PEM file `F` with that certificate's key")

	f.Var(config.One(&s.metricsListen, "", parseHostPort), "metrics-listen", "`HOST:PORT` for /metrics and /debug/pprof/, which need no token (default: off)")
	f.Var(config.One(&s.drainTimeout, "30s", config.Duration), "drain-timeout", "after SIGTERM, let calls go on for at most `DUR`")
	f.Var(config.One(&s.logLevel, "info", zapcore.ParseLevel), "log-level", "`LEVEL` of the log: debug, info, warn or error")
	return s
}

// load fills in the settings that the command line left alone: from the environment, or else from the file.
func (s *settings) load() error {
	err := config.FromVariables(s.flags)
	if err == nil && s.configFile != "" {
		_, err = config.FromFile(s.configFile, s.flags, newSettings().flags)
	}
	return err
}

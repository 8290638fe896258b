// Package server is the klms voice server: rooms, their signalling, and the
// forwarding of each room's loudest talkers, cut to what each listener's link carries.
//
// A [Server] is an http.Handler. It answers the rooms' WebSockets, which
// docs/signalling.md describes, WHIP and WHEP, the admin API, /healthz and /readyz. All media
// uses one port number, for UDP and TCP.
package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/klms-voice/klms/internal/cluster"
	"github.com/klms-voice/klms/internal/gateway"
	"github.com/klms-voice/klms/internal/room"
	"github.com/klms-voice/klms/internal/rtc"
	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/server/token"
)

// A Config configures a Server. The zero value serves this machine only.
type Config struct {
	// Page, if set, answers every request that is not the Server's own.
	Page http.Handler
	// Secret verifies the [token] that every way in then needs. Without one the
	// Server is open, but only to this machine: a request must come from loopback,
	// name localhost or a loopback address, and not have passed a proxy.
	Secret []byte
	// TrustedProxies may name a client's address in X-Forwarded-For.
	TrustedProxies []netip.Prefix

	// MediaPort is the UDP and TCP port for media; 0 picks a free one.
	MediaPort int
	// Advertise lists the addresses at which clients reach MediaPort. By default
	// they are the machine's own, PublicAddresses, and the one that a client reached the page on.
	Advertise, PublicAddresses []netip.Addr
	// TURN lists the URLs of a TURN server for clients. It must share TURNSecret,
	// from which their short-lived credentials are made.
	TURN       []string
	TURNSecret string

	// Talkers is how many of a room's loudest talkers are forwarded, from 1 to 8; 0 means 3.
	Talkers int
	Limits  Limits
	// RTPLegs are let in without a token or encryption.
	RTPLegs []RTPLeg

	// NATS lists the URLs of NATS servers. Servers that have these and Secret in
	// common share their rooms. NATSOptions add credentials and TLS.
	NATS        []string
	NATSOptions []nats.Option

	// Logger and Metrics may be nil.
	Logger  *zap.Logger
	Metrics prometheus.Registerer
}

func (c Config) check() error {
	switch {
	case c.Talkers < 0 || c.Talkers > room.MaxTalkers:
		return fmt.Errorf("the number of talkers must be from 1 to %d", room.MaxTalkers)
	case len(c.TURN) > 0 && c.TURNSecret == "":
		return errors.New("a TURN server needs its shared secret")
	case len(c.Secret) > 0:
		return token.CheckSecret(c.Secret)
	}
	return nil
}

// Stats describes a Server. The counts are since its start.
type Stats struct {
	Rooms           int
	Participants    int
	Handshakes      int   // participants whose audio is yet to connect
	Transcodes      int   // streams that count towards Limits.Transcodes
	PacketsIn       int64 // valid KLMS packets from clients
	PacketsRejected int64 // from clients: not KLMS, malformed or too many
	PacketsOut      int64 // to clients
}

// A Server hosts rooms.
type Server struct {
	config   Config
	log      *zap.Logger
	metrics  metrics
	endpoint *rtc.Endpoint
	node     *cluster.Node // nil without a cluster
	name     string
	gateway  *gateway.Gateway
	routes   *http.ServeMux
	epoch    time.Time
	running  sync.WaitGroup
	closed   func() error

	mu           sync.Mutex
	conferences  map[string]*conference
	participants map[*participant]bool
	handshakes   int
	joins        joinLimiter
	draining     bool
	drained      context.Context // ends when draining has left nobody to wait for
	setDrained   context.CancelFunc

	counters                               room.Counters
	packetsIn, packetsRejected, packetsOut atomic.Int64
}

// New opens the media port and returns a Server, which must be closed.
func New(config Config) (*Server, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	config.Limits = config.Limits.withDefaults()
	s := &Server{
		config: config, log: config.Logger, epoch: time.Now(), routes: http.NewServeMux(),
		conferences: map[string]*conference{}, participants: map[*participant]bool{},
		joins: joinLimiter{perMinute: config.Limits.JoinsPerMinute},
	}
	if s.log == nil {
		s.log = zap.NewNop()
	}
	var err error
	if s.endpoint, err = rtc.NewServer(config.MediaPort, s.takesMediaFrom, s.log.Named("pion")); err != nil {
		return nil, err
	}
	hostname, _ := os.Hostname() // the port alone will do
	s.name = fmt.Sprintf("%s:%d", hostname, s.MediaPort())
	if err := s.joinCluster(); err != nil {
		return nil, errors.Join(err, s.endpoint.Close())
	}
	s.drained, s.setDrained = context.WithCancel(context.Background())
	s.closed = sync.OnceValue(s.close)
	s.gateway = gateway.New(config.Limits.Transcodes, s.now)
	s.metrics = s.newMetrics()

	s.routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	s.routes.HandleFunc("GET /readyz", s.serveReadiness)
	s.routes.HandleFunc("GET /r/{room}"+signal.AccessSuffix, s.serveAccess)
	s.routes.HandleFunc("OPTIONS /r/{room}"+signal.AccessSuffix, s.serveAccess)
	s.routes.HandleFunc("GET /r/{room}"+signal.SocketSuffix, s.serveSocket)
	s.routeAdmin()
	s.routeWHIP()
	if config.Page != nil {
		s.routes.Handle("/", config.Page)
	}
	for i, leg := range config.RTPLegs {
		if err := s.startLeg(leg); err != nil {
			return nil, errors.Join(fmt.Errorf("RTP leg %d: %w", i+1, err), s.Close())
		}
	}
	return s, nil
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.isOpen() && !isLocal(r) {
		s.refuse(w, refusal{signal.Forbidden, "This server checks no tokens, so it answers only to localhost, and not through a proxy. Start it with --public-url."})
		return
	}
	s.routes.ServeHTTP(w, r)
}

// MediaPort is the port in use.
func (s *Server) MediaPort() int { return s.endpoint.Port() }

// Stats describes the Server now.
func (s *Server) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Stats{
		Rooms: len(s.conferences), Participants: len(s.participants), Handshakes: s.handshakes, Transcodes: s.gateway.Streams(),
		PacketsIn: s.packetsIn.Load(), PacketsRejected: s.packetsRejected.Load() + s.gateway.Rejected.Load(), PacketsOut: s.packetsOut.Load(),
	}
}

// now is the clock of all the rooms.
func (s *Server) now() time.Duration { return time.Since(s.epoch) }

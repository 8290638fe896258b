// Package server is the klms voice server: rooms, their signalling, and the
// forwarding of each room's loudest talkers, cut to what each listener's link carries.
//
// A [Server] is an http.Handler. It answers /healthz and the rooms' WebSockets,
// which docs/signalling.md describes, and carries all media on one UDP port.
package server

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/klms-voice/klms/internal/room"
	"github.com/klms-voice/klms/internal/rtc"
	"github.com/klms-voice/klms/internal/signal"
)

// maxSessions bounds the WebSockets open at once, joined or not.
const maxSessions = 10000

// A Config configures a Server. The zero value serves this machine only.
type Config struct {
	// Page, if set, answers every request that is not the Server's own.
	Page http.Handler
	// Public answers to any host name. Otherwise a request must be addressed to
	// localhost or a loopback address, and must not have come through a proxy.
	Public bool
	// MediaPort is the UDP port for media; 0 picks a free one.
	MediaPort int
	// Advertise lists the addresses at which clients reach MediaPort. By default
	// they are the machine's own, and the one that a client reached the page on.
	Advertise []netip.Addr
	// Talkers is how many of a room's loudest talkers are forwarded, from 1 to 8; 0 means 3.
	Talkers int
	// Logger may be nil.
	Logger *zap.Logger
}

// Stats describes a Server. The counts are since its start.
type Stats struct {
	Rooms           int
	Participants    int
	PacketsIn       int64 // valid KLMS packets from clients
	PacketsRejected int64 // from clients: not KLMS, malformed or too many
	PacketsOut      int64 // KLMS packets to clients
}

// A Server hosts rooms.
type Server struct {
	config   Config
	log      *zap.Logger
	endpoint *rtc.Endpoint
	routes   *http.ServeMux
	epoch    time.Time
	closing  context.Context
	close    context.CancelFunc
	running  sync.WaitGroup

	mu          sync.Mutex
	conferences map[string]*conference
	sessions    int

	packetsIn, packetsRejected, packetsOut atomic.Int64
}

// New opens the media port and returns a Server, which must be closed.
func New(config Config) (*Server, error) {
	if config.Talkers < 0 || config.Talkers > room.MaxTalkers {
		return nil, fmt.Errorf("the number of talkers must be from 1 to %d", room.MaxTalkers)
	}
	s := &Server{config: config, log: config.Logger, epoch: time.Now(), conferences: map[string]*conference{}}
	if s.log == nil {
		s.log = zap.NewNop()
	}
	var err error
	if s.endpoint, err = rtc.Listen(config.MediaPort, true, s.log.Named("pion")); err != nil {
		return nil, err
	}
	s.closing, s.close = context.WithCancel(context.Background())
	s.routes = http.NewServeMux()
	s.routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	s.routes.HandleFunc("GET /r/{room}"+signal.SocketSuffix, s.serveSocket)
	if config.Page != nil {
		s.routes.Handle("/", config.Page)
	}
	return s, nil
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !s.config.Public && !isLocal(r) {
		http.Error(w, "This server answers only to localhost, and not through a proxy.", http.StatusForbidden)
		return
	}
	s.routes.ServeHTTP(w, r)
}

// MediaPort is the UDP port in use.
func (s *Server) MediaPort() int { return s.endpoint.Port() }

// Stats describes the Server now.
func (s *Server) Stats() Stats {
	stats := Stats{PacketsIn: s.packetsIn.Load(), PacketsRejected: s.packetsRejected.Load(), PacketsOut: s.packetsOut.Load()}
	s.mu.Lock()
	defer s.mu.Unlock()
	stats.Rooms = len(s.conferences)
	for _, c := range s.conferences {
		stats.Participants += c.users
	}
	return stats
}

// Close ends every call and closes the media port.
func (s *Server) Close() error {
	s.mu.Lock()
	s.close()
	s.mu.Unlock()
	s.running.Wait()
	return s.endpoint.Close()
}

// now is the clock of all the rooms.
func (s *Server) now() time.Duration { return time.Since(s.epoch) }

// admit counts a session in, unless the Server is full or closing.
func (s *Server) admit() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sessions >= maxSessions || s.closing.Err() != nil {
		return false
	}
	s.sessions++
	s.running.Add(1)
	return true
}

func (s *Server) dismiss() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sessions--
	s.running.Done()
}

// enter returns a room's conference, which lasts until everyone has exited. It
// returns nil if the room is full.
func (s *Server) enter(name string) *conference {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.conferences[name]
	if c == nil {
		c = newConference(name, s.config.Talkers, s.now)
		s.conferences[name] = c
		s.running.Go(c.run)
	}
	if c.users >= maxParticipants {
		return nil
	}
	c.users++
	return c
}

func (s *Server) exit(c *conference) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.users--; c.users == 0 {
		delete(s.conferences, c.name)
		close(c.done)
	}
}

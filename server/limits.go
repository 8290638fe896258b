package server

import (
	"cmp"
	"fmt"
	"net/netip"
	"runtime"
	"time"

	"golang.org/x/time/rate"

	"github.com/klms-voice/klms/internal/signal"
)

// Limits bound what a Server takes on. A field that is 0 has its value in DefaultLimits.
type Limits struct {
	Rooms        int
	Participants int // on this node, joined or not
	RoomSize     int // on a room's roster, which includes other nodes' participants
	Handshakes   int // participants whose audio is yet to connect
	// Transcodes bounds the streams that are encoded for clients without KLMS, as docs/gateway.md counts them.
	Transcodes int
	// JoinsPerMinute holds for each IPv4 address or IPv6 /64. A minute's worth may come at once.
	JoinsPerMinute int
}

// DefaultLimits let a load test of 2,000 clients in from one address. One address
// cannot join fast enough to use up Handshakes before its own time out.
var DefaultLimits = Limits{
	Rooms: 5000, Participants: 10000, RoomSize: 5000, Handshakes: 5000, JoinsPerMinute: 3000,
	Transcodes: 50 * runtime.GOMAXPROCS(0), // about half of the CPU
}

func (l Limits) withDefaults() Limits {
	d := DefaultLimits
	return Limits{
		Rooms: cmp.Or(l.Rooms, d.Rooms), Participants: cmp.Or(l.Participants, d.Participants), RoomSize: cmp.Or(l.RoomSize, d.RoomSize),
		Handshakes: cmp.Or(l.Handshakes, d.Handshakes), JoinsPerMinute: cmp.Or(l.JoinsPerMinute, d.JoinsPerMinute),
		Transcodes: cmp.Or(l.Transcodes, d.Transcodes),
	}
}

// vacancy returns why a visitor would not be admitted now, if it would not.
func (s *Server) vacancy(v visitor) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.vacancyLocked(v)
}

func (s *Server) vacancyLocked(v visitor) error {
	full := func(limit int, what string) error {
		return refusal{signal.ServerFull, fmt.Sprintf("The server is at its limit of %d %s. Try again later.", limit, what)}
	}
	switch limits := s.config.Limits; {
	case s.draining:
		return errDraining
	case s.joins.exhausted(time.Now(), v.address):
		return refusal{signal.TooManyJoins, fmt.Sprintf("Your address is past its limit of %d joins a minute. Try again shortly.", limits.JoinsPerMinute)}
	case len(s.participants) >= limits.Participants:
		return full(limits.Participants, "participants")
	case s.handshakes >= limits.Handshakes:
		return full(limits.Handshakes, "unfinished handshakes")
	case len(s.conferences) >= limits.Rooms && s.conferences[v.Room] == nil:
		return full(limits.Rooms, "rooms")
	}
	return nil
}

// A joinLimiter has a token bucket for each network that joined lately.
type joinLimiter struct {
	perMinute int
	// A bucket refills in a minute, so one that sat out a whole generation can be forgotten.
	current, previous map[netip.Prefix]*rate.Limiter
	since             time.Time
}

func (l *joinLimiter) exhausted(now time.Time, address netip.Addr) bool {
	return l.bucket(now, address).TokensAt(now) < 1
}

func (l *joinLimiter) count(now time.Time, address netip.Addr) { l.bucket(now, address).AllowN(now, 1) }

func (l *joinLimiter) bucket(now time.Time, address netip.Addr) *rate.Limiter {
	if now.Sub(l.since) > time.Minute {
		l.current, l.previous, l.since = map[netip.Prefix]*rate.Limiter{}, l.current, now
	}
	network, _ := address.Prefix(min(address.BitLen(), 64))
	bucket := cmp.Or(l.current[network], l.previous[network])
	if bucket == nil {
		bucket = rate.NewLimiter(rate.Limit(l.perMinute)/60, l.perMinute)
	}
	l.current[network] = bucket
	return bucket
}

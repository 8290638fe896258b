package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/klms-voice/klms/internal/room"
	"github.com/klms-voice/klms/internal/rtc"
	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/rtpcodec"
	"github.com/klms-voice/klms/server/token"
)

// handshakeTimeout is how long a participant has from its admission until its audio connects.
const handshakeTimeout = 20 * time.Second

// A participant is someone on this node, whichever way they came in. Every way
// goes through the same steps: authorize, admit, join, connect, and leave.
type participant struct {
	visitor
	entry
	way        way
	server     *Server
	conference *conference
	since      time.Time
	// ctx ends when the participant must go, and its cause says why. Its way in then hangs up and calls leave.
	ctx context.Context
	end context.CancelCauseFunc

	socket       *socket // takes the room's news; nil on a way that has no signalling
	joined       atomic.Bool
	codec        atomic.Pointer[string] // set once connected
	endHandshake func()
}

// admit counts a visitor in, unless that would pass a limit. The participant must leave.
func (s *Server) admit(v visitor, by way) (*participant, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.vacancyLocked(v); err != nil {
		return nil, err
	}
	p := &participant{visitor: v, way: by, server: s, conference: s.enter(v.Room), since: time.Now()}
	p.local = p
	p.ctx, p.end = context.WithCancelCause(context.Background())
	s.joins.count(p.since, v.address)
	s.participants[p] = true
	s.running.Add(1)

	s.handshakes++
	timeout := time.AfterFunc(handshakeTimeout, p.timeOut)
	p.endHandshake = sync.OnceFunc(func() {
		timeout.Stop()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.handshakes--
	})
	return p, nil
}

func (p *participant) timeOut() {
	if !p.joined.Load() {
		p.end(refusal{signal.BadMessage, "No join message came in time."})
		return
	}
	reason := fmt.Sprintf("Audio could not connect to any of %v, by UDP or TCP. The server's operator must open that port, "+
		"publish it under the same number, and give the address that leads to it with --advertise.", p.candidates)
	p.log().Warn("media did not connect", zap.String("advice", reason))
	p.end(refusal{signal.MediaFailed, reason})
}

// join puts the participant on the roster and in the room. What it is to hear goes to
// send, as room.Join describes. session is its secret, if it has one: see keyOf.
func (p *participant) join(name, session string, send func(rtpcodec.Packet)) error {
	name = strings.TrimSpace(cmp.Or(p.Name, name))
	if !signal.ValidName(name) {
		return refusal{signal.BadName, signal.NameRule}
	}
	if !p.Allows(token.Listen) {
		send = nil
	}
	who := signal.Participant{Name: cmp.Or(name, "Guest"), Key: keyOf(cmp.Or(session, rand.Text())), Muted: !p.Allows(token.Talk)}
	if err := p.conference.add(p, who, send); err != nil {
		return err
	}
	p.joined.Store(true)
	return nil
}

// keyOf is the public name of a session. Only the session's owner can join under it.
func keyOf(session string) string {
	sum := sha256.Sum256([]byte(session))
	return base64.RawURLEncoding.EncodeToString(sum[:12])
}

// connect ends the handshake: audio flows, in the codec with this MIME type.
func (p *participant) connect(codec string) {
	p.codec.Store(&codec)
	p.endHandshake()
	p.server.metrics.joins.WithLabelValues(string(p.way), codec).Inc()
	p.log().Info("connected", zap.String("codec", codec))
}

// receive takes a KLMS packet from the participant, one at a time, and returns the plan for its uplink.
func (p *participant) receive(packet rtpcodec.Packet, level uint8) (plan rtpcodec.Plan, ok bool) {
	if !p.joined.Load() || !p.Allows(token.Talk) {
		return plan, false
	}
	if level == rtc.NoLevel {
		level = room.UnknownLevel
	}
	plan, err := p.member.Receive(p.server.now(), packet, level)
	if err != nil {
		p.server.packetsRejected.Add(1)
	} else if len(packet.Payload) > 0 {
		p.server.packetsIn.Add(1)
	}
	return plan, err == nil
}

// unlist takes the participant off the roster, ahead of a slow hanging up.
func (p *participant) unlist() {
	if p.joined.Load() {
		p.conference.remove(&p.entry)
	}
}

// leave gives back all that admit and join took. An earlier cause wins over this one.
func (p *participant) leave(cause error) {
	p.end(cause)
	p.endHandshake()
	cause = context.Cause(p.ctx)
	p.log().Info("left", zap.NamedError("cause", cause))
	s := p.server
	code := "hung-up"
	if r := (refusal{}); errors.As(cause, &r) {
		code = r.code
	}
	s.metrics.leaves.WithLabelValues(code).Inc()
	p.unlist()
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.participants, p)
	s.exit(p.conference)
	s.noteIdle()
	s.running.Done()
}

func (p *participant) log() *zap.Logger {
	log := p.server.log.With(zap.String("room", p.Room), zap.String("way", string(p.way)), zap.Stringer("address", p.address))
	if p.joined.Load() {
		log = log.With(zap.String("key", p.who.Key), zap.String("name", p.who.Name))
	}
	return log
}

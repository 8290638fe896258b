package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/coder/websocket"
	"go.uber.org/zap"

	"github.com/klms-voice/klms/internal/room"
	"github.com/klms-voice/klms/internal/rtc"
	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/rtpcodec"
)

const (
	maxNameLength  = 64
	joinTimeout    = 10 * time.Second
	connectTimeout = 20 * time.Second
	// The first RTCP sender report comes early, as RFC 3550 allows.
	firstReportAfter = time.Second
	reportInterval   = 5 * time.Second
)

var errClosing = errors.New("the server is closing")

// A session is one participant, from the opening of its WebSocket.
type session struct {
	server     *Server
	log        *zap.Logger
	socket     *socket
	candidates []netip.AddrPort
	conference *conference
	peer       *rtc.Peer
	who        signal.Participant // guarded by the conference's lock
	changed    bool               // likewise: who is yet to be announced
	member     *room.Member
	joined     atomic.Bool // member is set
	connected  atomic.Bool
	uplinkPlan rtpcodec.Plan // used only by receiveMedia
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("room")
	if !signal.ValidRoom(name) {
		http.Error(w, "A room's name is 1 to 64 letters, digits, '-', '_' or '.'.", http.StatusBadRequest)
		return
	}
	if !s.admit() {
		http.Error(w, "The server is full or closing.", http.StatusServiceUnavailable)
		return
	}
	defer s.dismiss()
	conn, err := websocket.Accept(w, r, nil) // refuses an Origin other than the Host
	if err != nil {
		s.log.Debug("refused a WebSocket", zap.Error(err))
		return
	}
	ctx, end := context.WithCancelCause(r.Context())
	defer context.AfterFunc(s.closing, func() { end(errClosing) })()
	session := &session{server: s, log: s.log.With(zap.String("room", name)), socket: newSocket(conn, end), candidates: s.candidates(r)}

	var pumps sync.WaitGroup
	pumps.Go(func() { session.socket.read(ctx) })
	pumps.Go(func() { session.socket.write(ctx) })
	end(session.run(ctx, name))
	session.log.Info("left", zap.NamedError("cause", context.Cause(ctx)))
	session.socket.close(ctx, context.Cause(ctx))
	pumps.Wait()
}

// run takes a session through its life, and returns why it ended.
func (s *session) run(ctx context.Context, roomName string) error {
	offer, err := s.awaitJoin(ctx)
	if err != nil {
		return err
	}
	full := refusal{signal.RoomFull, "This room is full."}
	if s.conference = s.server.enter(roomName); s.conference == nil {
		return full
	}
	defer s.server.exit(s.conference)
	if s.peer, err = s.server.endpoint.NewPeer(s.receiveMedia); err != nil {
		return err
	}
	defer s.peer.Close()
	answer, err := s.peer.Answer(ctx, offer, s.candidates)
	if err != nil {
		return refusal{signal.BadOffer, fmt.Sprintf("The server cannot use the offer: %.200s.", err)}
	}
	if !s.conference.add(s, answer) {
		return full
	}
	defer s.conference.remove(s)
	s.joined.Store(true)
	s.log = s.log.With(zap.Uint16("id", s.who.ID), zap.String("name", s.who.Name))
	return s.serve(ctx)
}

func (s *session) awaitJoin(ctx context.Context) (offer string, err error) {
	var join signal.Message
	select {
	case m := <-s.socket.incoming:
		if json.Unmarshal(m.data, &join) != nil || join.Type != signal.Join {
			return "", refusal{signal.BadMessage, "The first message must be a join."}
		}
	case <-time.After(joinTimeout):
		return "", refusal{signal.BadMessage, "No join message came in time."}
	case <-ctx.Done():
		return "", ctx.Err()
	}
	s.who.Name = strings.TrimSpace(join.Name)
	if utf8.RuneCountInString(s.who.Name) > maxNameLength || strings.ContainsFunc(s.who.Name, unicode.IsControl) {
		return "", refusal{signal.BadName, fmt.Sprintf("A name is at most %d characters, on one line.", maxNameLength)}
	}
	if s.who.Name == "" {
		s.who.Name = "Guest"
	}
	return join.SDP, nil
}

func (s *session) serve(ctx context.Context) error {
	connected := s.peer.Connected()
	timer := time.NewTimer(connectTimeout) // then for sender reports
	defer timer.Stop()
	for {
		select {
		case m := <-s.socket.incoming:
			if err := s.handle(m); err != nil {
				return err
			}
		case <-connected:
			connected = nil
			s.connected.Store(true)
			s.log.Info("connected", zap.String("codec", rtpcodec.MimeType))
			timer.Reset(firstReportAfter)
		case <-timer.C:
			if connected != nil {
				return refusal{signal.MediaFailed, fmt.Sprintf("Audio could not connect. UDP must reach the server at one of %v.", s.candidates)}
			}
			if err := s.peer.SendReport(time.Now(), rtpcodec.Timestamp(s.server.now())); err != nil {
				s.log.Debug("cannot send a sender report", zap.Error(err))
			}
			timer.Reset(reportInterval)
		case <-s.peer.Ended():
			return refusal{signal.MediaFailed, "The audio connection was lost."}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *session) handle(m message) error {
	if m.kind == websocket.MessageBinary {
		report, err := rtpcodec.ParseReport(m.data)
		if err != nil {
			return refusal{signal.BadMessage, "A binary message must be a report."}
		}
		s.member.Report(s.server.now(), report)
		return nil
	}
	var request signal.Message
	if err := json.Unmarshal(m.data, &request); err != nil {
		return refusal{signal.BadMessage, fmt.Sprintf("The server cannot read a message: %.200s.", err)}
	}
	switch request.Type {
	case signal.Cap:
		s.member.SetCap(request.Kbps)
	case signal.Echo:
		s.member.SetEcho(request.On)
	case signal.Pin:
		s.member.Pin(request.ID, request.On)
	case signal.Mute:
		s.member.Mute(request.ID, request.On)
	case signal.Microphone:
		s.conference.setMuted(s, request.Muted)
	default: // from a newer client
	}
	return nil
}

func (s *session) receiveMedia(packet rtpcodec.Packet, level uint8) {
	if !s.joined.Load() {
		return
	}
	if level == rtc.NoLevel {
		level = room.UnknownLevel
	}
	plan, err := s.member.Receive(s.server.now(), packet, level)
	if err != nil {
		s.server.packetsRejected.Add(1)
		return
	}
	if len(packet.Payload) > 0 {
		s.server.packetsIn.Add(1)
	}
	if plan != s.uplinkPlan {
		s.uplinkPlan = plan
		s.socket.send(&message{websocket.MessageBinary, plan.Append(nil)})
	}
}

// sendMedia treats a failed write as a lost packet. A dead connection ends the session by itself.
func (s *session) sendMedia(packet rtpcodec.Packet) {
	if s.connected.Load() && s.peer.Send(packet, rtc.NoLevel) == nil {
		s.server.packetsOut.Add(1)
	}
}

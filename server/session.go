package server

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"

	"github.com/coder/websocket"
	"go.uber.org/zap"

	"github.com/klms-voice/klms/internal/rtc"
	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/rtpcodec"
	"github.com/klms-voice/klms/server/token"
)

const (
	minSessionLength = 16
	maxSessionLength = 128
)

var ping = textMessage(signal.Message{Type: signal.Ping})

// A session is a participant who came in by a WebSocket.
type session struct {
	call
	socket *socket
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	v, err := s.authorize(r, token.Talk, token.Listen, token.Moderate)
	if err != nil {
		s.refuse(w, err)
		return
	}
	p, err := s.admit(v, byWebSocket)
	if err != nil {
		s.refuse(w, err)
		return
	}
	// authorize has checked the Origin, where no token stands in for it.
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{signal.Protocol}, InsecureSkipVerify: true})
	if err != nil {
		p.leave(err)
		return
	}
	session := &session{call: call{participant: p}, socket: newSocket(conn, p.end)}
	session.onPlan = func(plan rtpcodec.Plan) { session.socket.send(&message{websocket.MessageBinary, plan.Append(nil)}) }
	var pumps sync.WaitGroup
	pumps.Go(func() { session.socket.read(p.ctx) })
	pumps.Go(func() { session.socket.write(p.ctx) })
	p.end(session.run())
	p.unlist()
	// The reason goes out before the media stops, or the client would take a removal for a fault and come back.
	session.socket.close(p.ctx, context.Cause(p.ctx))
	session.hangUp()
	pumps.Wait()
	p.leave(nil)
}

// run takes a session through its life, and returns why it ended.
func (s *session) run() error {
	join, err := s.awaitJoin()
	if err != nil {
		return err
	}
	offer, err := rtc.ParseOffer(join.SDP)
	if err != nil {
		return badOffer(err)
	}
	answer, err := s.answer(offer, join.Name, join.Session)
	if err != nil {
		return err
	}
	s.conference.welcome(s.participant, s.socket, answer)
	return s.serve(s.socket.incoming, s.handle, func() { s.socket.send(ping) })
}

func (s *session) awaitJoin() (join signal.Message, err error) {
	select {
	case m := <-s.socket.incoming:
		if json.Unmarshal(m.data, &join) != nil || join.Type != signal.Join {
			return join, refusal{signal.BadMessage, "The first message must be a join."}
		}
	case <-s.ctx.Done():
		return join, s.ctx.Err()
	}
	if n := len(join.Session); n > 0 && n < minSessionLength || n > maxSessionLength {
		return join, refusal{signal.BadMessage, fmt.Sprintf("A session is %d to %d random characters.", minSessionLength, maxSessionLength)}
	}
	return join, nil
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
	case signal.Ping:
		s.socket.send(ping)
	case signal.Cap:
		s.member.SetCap(request.Kbps)
	case signal.Echo:
		s.member.SetEcho(request.On)
		s.chose(request.On)
	case signal.Pin:
		s.member.Pin(request.ID, request.On)
		s.chose(request.On)
	case signal.Mute:
		s.member.Mute(request.ID, request.On)
		s.chose(request.On)
	case signal.Microphone:
		s.conference.setMuted(&s.entry, request.Muted || !s.Allows(token.Talk))
	case signal.Silence:
		s.moderate(silenceAction(request.On), request.ID)
	case signal.Remove:
		s.moderate(remove, request.ID)
	default: // from a newer client
	}
	return nil
}

func (s *session) moderate(a action, id uint16) {
	if key := s.conference.keyOf(id); key != "" && s.Allows(token.Moderate) {
		err := s.server.command(s.ctx, order{a, s.Room, key})
		s.log().Info("moderated", zap.String("action", string(a)), zap.String("target", key), zap.Error(err))
	}
}

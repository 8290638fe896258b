package server

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/time/rate"

	"github.com/klms-voice/klms/internal/signal"
)

const (
	maxMessageBytes   = 32 << 10
	messagesPerSecond = 100
	messageBurst      = 200
	// maxQueued is how many messages may wait for a client before it is dropped.
	maxQueued = 256
	// farewellTime is how long a client has to take its error message.
	farewellTime = time.Second
)

var (
	errHungUp     = errors.New("hung up")
	errNotReading = errors.New("the client does not read its messages")
)

// A message is encoded once, however many sockets it goes to.
type message struct {
	kind websocket.MessageType
	data []byte
}

func textMessage(m signal.Message) *message { return &message{websocket.MessageText, encodeJSON(m)} }

func encodeJSON(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // the server's messages hold only strings and finite numbers
	}
	return data
}

// A socket is a client's WebSocket behind bounded queues, so that a slow or
// hasty client delays nobody else.
type socket struct {
	conn     *websocket.Conn
	incoming chan message
	outgoing chan *message
	fail     context.CancelCauseFunc
}

func newSocket(conn *websocket.Conn, fail context.CancelCauseFunc) *socket {
	conn.SetReadLimit(maxMessageBytes)
	return &socket{conn: conn, incoming: make(chan message), outgoing: make(chan *message, maxQueued), fail: fail}
}

// send never blocks.
func (s *socket) send(m *message) {
	select {
	case s.outgoing <- m:
	default:
		s.fail(errNotReading)
	}
}

// read and write run until the session ends. They do not give its context to the
// connection, which would close it before the reason could be sent.
func (s *socket) read(session context.Context) {
	limit := rate.NewLimiter(messagesPerSecond, messageBurst)
	for {
		kind, data, err := s.conn.Read(context.WithoutCancel(session))
		if websocket.CloseStatus(err) >= 0 {
			err = errHungUp
		} else if err == nil && !limit.Allow() {
			err = refusal{signal.TooFast, "Too many messages were sent to the server."}
		}
		if err != nil {
			s.fail(err)
			return
		}
		select {
		case s.incoming <- message{kind, data}:
		case <-session.Done():
			return
		}
	}
}

func (s *socket) write(session context.Context) {
	for {
		select {
		case m := <-s.outgoing:
			if err := s.conn.Write(context.WithoutCancel(session), m.kind, m.data); err != nil {
				s.fail(err)
				return
			}
		case <-session.Done():
			return
		}
	}
}

// close tells the client why, if it is to know. Errors here mean that it has gone.
func (s *socket) close(ctx context.Context, cause error) {
	var r refusal
	if errors.As(cause, &r) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewellTime)
		defer cancel()
		m := textMessage(r.message())
		if s.conn.Write(ctx, m.kind, m.data) == nil {
			_ = s.conn.Close(websocket.StatusPolicyViolation, r.code)
		}
	}
	_ = s.conn.CloseNow()
}

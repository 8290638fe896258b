package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/klms-voice/klms/internal/rtc"
	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/rtpcodec"
)

var errAudioLost = errors.New("the audio connection was lost")

// A connection is one WebSocket and its peer connection. A call may have several in turn.
type connection struct {
	socket *websocket.Conn
	// Each has a UDP port of its own, so that the server cannot take an old one's last packets for a new one's.
	endpoint *rtc.Endpoint
	peer     *rtc.Peer
	life     context.Context
	end      context.CancelCauseFunc
	// linger outlasts life by the time for a goodbye. Its end breaks the socket.
	linger context.Context
	heard  atomic.Bool   // audio has come since this was last cleared
	moves  chan struct{} // the server's requests to go to another node
}

// connect makes a connection, which is the Client's from its welcome on, and waits for its audio.
func (c *Client) connect(ctx context.Context) error {
	conn, err := c.join(ctx)
	if err != nil {
		return err
	}
	return conn.awaitAudio(ctx)
}

func (conn *connection) awaitAudio(ctx context.Context) error {
	select {
	case <-conn.peer.Connected():
		return nil
	case <-conn.life.Done():
	case <-ctx.Done():
		conn.end(fmt.Errorf("connecting the audio: %w", ctx.Err()))
	}
	return context.Cause(conn.life)
}

// join returns a connection that the server has welcomed. It hangs up by itself when its life ends.
func (c *Client) join(ctx context.Context) (_ *connection, err error) {
	conn := &connection{moves: make(chan struct{}, 1)}
	if conn.socket, err = c.room.openSocket(ctx); err != nil {
		return nil, err
	}
	if err := c.openMedia(conn); err != nil {
		_ = conn.socket.CloseNow()
		return nil, err
	}
	conn.life, conn.end = context.WithCancelCause(c.life)
	linger, breakSocket := context.WithCancel(context.WithoutCancel(conn.life))
	conn.linger = linger
	c.running.Go(func() { conn.hangUp(breakSocket) })
	welcome, err := conn.negotiate(ctx, signal.Message{Type: signal.Join, Participant: Participant{Name: c.options.Name}, Session: c.session})
	if err != nil {
		if ctx.Err() != nil { // its end closes the socket, which may be all that err says
			err = fmt.Errorf("waiting for the server's welcome: %w", ctx.Err())
		}
		conn.end(err)
		return nil, err
	}
	c.adopt(conn, welcome)
	c.running.Go(func() { conn.end(c.readMessages(conn)) })
	return conn, nil
}

func (c *Client) openMedia(conn *connection) (err error) {
	if conn.endpoint, err = rtc.NewClient(); err != nil {
		return err
	}
	conn.peer, err = conn.endpoint.NewPeer(func(packet rtpcodec.Packet, _ uint8) {
		conn.heard.Store(true)
		if c.connection.Load() == conn {
			c.receive(packet)
		}
	})
	if err != nil {
		return errors.Join(err, conn.endpoint.Close())
	}
	return nil
}

func (conn *connection) negotiate(ctx context.Context, join signal.Message) (welcome signal.Message, err error) {
	if join.SDP, err = conn.peer.Offer(); err != nil {
		return welcome, err
	}
	if err := wsjson.Write(ctx, conn.socket, join); err != nil {
		return welcome, err
	}
	if err := wsjson.Read(ctx, conn.socket, &welcome); err != nil {
		return welcome, err
	}
	if welcome.Type != signal.Welcome {
		return welcome, refusal(welcome)
	}
	return welcome, conn.peer.Accept(welcome.SDP)
}

// adopt moves the call to a new connection.
func (c *Client) adopt(conn *connection, welcome signal.Message) {
	c.wishes.mu.Lock()
	defer c.wishes.mu.Unlock()
	c.connection.Store(conn)
	c.roster.restart(welcome)
	c.wishes.repeat(conn, welcome.Participants)

	c.sendMu.Lock()
	defer c.sendMu.Unlock()
	_ = c.sender.Control(rtpcodec.Plan{}.Append(nil)) // the last plan was for another link
}

// farewellTime is how long the socket has to explain why the audio ended, and to take a goodbye.
const farewellTime = 250 * time.Millisecond

// hangUp waits for the connection's end. Errors here mean that the other end has gone already.
func (conn *connection) hangUp(breakSocket context.CancelFunc) {
	select {
	case <-conn.life.Done():
	case <-conn.peer.Ended():
		sleep(conn.life, farewellTime)
		conn.end(errAudioLost)
	}
	defer breakSocket()
	defer time.AfterFunc(farewellTime, breakSocket).Stop()
	_ = conn.socket.Close(websocket.StatusNormalClosure, "")
	_ = conn.peer.Close()
	_ = conn.endpoint.Close()
}

// send leaves it to the reader to say why a connection has failed.
func (conn *connection) send(m signal.Message) {
	_ = wsjson.Write(conn.linger, conn.socket, m)
}

// readMessages returns why the connection ended.
func (c *Client) readMessages(conn *connection) error {
	for {
		kind, data, err := conn.socket.Read(conn.linger)
		if err != nil {
			return fmt.Errorf("the connection to the server was lost: %w", err)
		}
		if kind == websocket.MessageBinary {
			c.sendMu.Lock()
			err = c.sender.Control(data)
			c.sendMu.Unlock()
		} else {
			err = c.handle(conn, data)
		}
		if err != nil {
			return err
		}
	}
}

func (c *Client) handle(conn *connection, data []byte) error {
	var m signal.Message
	if err := json.Unmarshal(data, &m); err != nil {
		return fmt.Errorf("a message from the server: %w", err)
	}
	c.wishes.mu.Lock()
	defer c.wishes.mu.Unlock()
	if c.connection.Load() != conn {
		return nil // its ids are no longer ours
	}
	switch m.Type {
	case signal.Error:
		return refusal(m)
	case signal.Speaking:
		c.roster.setSpeaking(m.IDs)
	case signal.Roster:
		c.roster.update(m)
		c.wishes.repeatAbout(conn, m.Participants)
	case signal.Move:
		select {
		case conn.moves <- struct{}{}:
		default:
		}
	default: // a ping, or from a newer server
	}
	return nil
}

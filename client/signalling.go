package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/klms-voice/klms/internal/signal"
)

// maxMessageBytes holds the roster of the largest room.
const maxMessageBytes = 4 << 20

func openSocket(ctx context.Context, roomURL string) (*websocket.Conn, error) {
	link, err := url.Parse(roomURL)
	if err != nil || link.Scheme != "http" && link.Scheme != "https" || !strings.Contains(strings.TrimSuffix(link.Path, "/"), "/r/") {
		return nil, errors.New("a room's link looks like http://HOST:PORT/r/ROOM")
	}
	socket, response, err := websocket.Dial(ctx, link.JoinPath(signal.SocketSuffix).String(), nil) //nolint:bodyclose // Dial closes it
	if err != nil {
		if response != nil && response.Body != nil && response.StatusCode >= http.StatusBadRequest {
			reason, _ := io.ReadAll(response.Body) // at most 1 KiB, and in memory
			return nil, fmt.Errorf("the server refused with status %d: %.200q", response.StatusCode, strings.TrimSpace(string(reason)))
		}
		return nil, err
	}
	socket.SetReadLimit(maxMessageBytes)
	return socket, nil
}

func (c *Client) join(ctx context.Context) error {
	offer, err := c.peer.Offer()
	if err != nil {
		return err
	}
	join := signal.Message{Type: signal.Join, Participant: Participant{Name: c.options.Name}, SDP: offer}
	if err := wsjson.Write(ctx, c.socket, join); err != nil {
		return err
	}
	var reply signal.Message
	if err := wsjson.Read(ctx, c.socket, &reply); err != nil {
		return err
	}
	if reply.Type != signal.Welcome {
		return refused(reply)
	}
	c.id = reply.ID
	c.updateRoster(reply)
	return c.peer.Accept(reply.SDP)
}

func refused(m signal.Message) error {
	return fmt.Errorf("the server says %q (%.40q)", m.Reason, m.Code)
}

// readMessages returns why the call ended.
func (c *Client) readMessages() error {
	for {
		// Close ends this read by closing the socket, after saying goodbye.
		kind, data, err := c.socket.Read(context.WithoutCancel(c.life))
		if err != nil {
			return fmt.Errorf("the connection to the server was lost: %w", err)
		}
		if kind == websocket.MessageBinary {
			c.sendMu.Lock()
			err = c.sender.Control(data)
			c.sendMu.Unlock()
		} else {
			err = c.handle(data)
		}
		if err != nil {
			return err
		}
	}
}

func (c *Client) handle(data []byte) error {
	var m signal.Message
	if err := json.Unmarshal(data, &m); err != nil {
		return fmt.Errorf("a message from the server: %w", err)
	}
	c.rosterMu.Lock()
	defer c.rosterMu.Unlock()
	switch m.Type {
	case signal.Error:
		return refused(m)
	case signal.Speaking:
		c.speaking = m.IDs
	case signal.Roster:
		c.updateRoster(m)
	default: // from a newer server
	}
	return nil
}

func (c *Client) updateRoster(m signal.Message) {
	for _, p := range m.Participants {
		c.roster[p.ID] = p
	}
	for _, id := range m.IDs {
		delete(c.roster, id)
	}
}

// Participants lists everyone in the room, the Client included, in the order of their IDs.
func (c *Client) Participants() []Participant {
	c.rosterMu.Lock()
	defer c.rosterMu.Unlock()
	return slices.SortedFunc(maps.Values(c.roster), func(a, b Participant) int { return int(a.ID) - int(b.ID) })
}

// Speaking lists the IDs of those who are speaking.
func (c *Client) Speaking() []uint16 {
	c.rosterMu.Lock()
	defer c.rosterMu.Unlock()
	return slices.Clone(c.speaking)
}

// SetCap limits the mean payload that the server sends; 0 lifts the limit.
func (c *Client) SetCap(ctx context.Context, kbps float64) error {
	return wsjson.Write(ctx, c.socket, signal.Message{Type: signal.Cap, Kbps: kbps})
}

// SetEcho decides whether the server sends the Client's own voice back.
func (c *Client) SetEcho(ctx context.Context, on bool) error {
	return wsjson.Write(ctx, c.socket, signal.Message{Type: signal.Echo, On: on})
}

// Pin decides whether a participant is heard even when not among the loudest.
func (c *Client) Pin(ctx context.Context, id uint16, on bool) error {
	return wsjson.Write(ctx, c.socket, signal.Message{Type: signal.Pin, Participant: Participant{ID: id}, On: on})
}

// Mute decides whether a participant is kept from this Client.
func (c *Client) Mute(ctx context.Context, id uint16, on bool) error {
	return wsjson.Write(ctx, c.socket, signal.Message{Type: signal.Mute, Participant: Participant{ID: id}, On: on})
}

package client

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/coder/websocket/wsjson"

	"github.com/klms-voice/klms/internal/signal"
)

// wishes are the requests in force, which the server forgets with a connection:
// ours, or that of the participant whom they are about.
type wishes struct {
	mu   sync.Mutex // also keeps the connection and its ids from changing
	list []signal.Message
}

// note keeps a request in place of the last of its kind. Each is withdrawn by its zero value.
func (w *wishes) note(m signal.Message) {
	w.list = slices.DeleteFunc(w.list, func(old signal.Message) bool { return old.Type == m.Type && old.Key == m.Key })
	if m.On || m.Kbps != 0 {
		w.list = append(w.list, m)
	}
}

// repeat tells a new connection of all wishes.
func (w *wishes) repeat(conn *connection, people []Participant) {
	for i, m := range w.list {
		if m.Key == "" {
			conn.send(m)
		}
		w.list[i].ID = 0
	}
	w.repeatAbout(conn, people)
}

// repeatAbout follows those of people who have come back under a new id.
func (w *wishes) repeatAbout(conn *connection, people []Participant) {
	for i := range w.list {
		m := &w.list[i]
		if j := slices.IndexFunc(people, func(p Participant) bool { return p.Key == m.Key }); m.Key != "" && j >= 0 && people[j].ID != m.ID {
			m.ID = people[j].ID
			conn.send(*m)
		}
	}
}

// wish succeeds without a connection too, because the next one is told.
func (c *Client) wish(ctx context.Context, m signal.Message) error {
	c.wishes.mu.Lock()
	defer c.wishes.mu.Unlock()
	if m.Type == signal.Pin || m.Type == signal.Mute {
		p, found := c.Participant(m.ID)
		if !found {
			return fmt.Errorf("klms: nobody in the room has the id %d", m.ID)
		}
		m.Key = p.Key
	}
	c.wishes.note(m)
	if wsjson.Write(ctx, c.connection.Load().socket, m) != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return c.Err()
}

// SetCap limits the mean payload that the server sends; 0 lifts the limit.
func (c *Client) SetCap(ctx context.Context, kbps float64) error {
	if !(kbps >= 0 && kbps <= math.MaxFloat64) {
		return fmt.Errorf("klms: a cap of %g kbit/s is not a rate of 0 or more", kbps)
	}
	return c.wish(ctx, signal.Message{Type: signal.Cap, Kbps: kbps})
}

// SetEcho decides whether the server sends the Client's own voice back.
func (c *Client) SetEcho(ctx context.Context, on bool) error {
	return c.wish(ctx, signal.Message{Type: signal.Echo, On: on})
}

// Pin decides whether one of the Participants is heard even when not among the loudest.
func (c *Client) Pin(ctx context.Context, id uint16, on bool) error {
	return c.wish(ctx, signal.Message{Type: signal.Pin, Participant: Participant{ID: id}, On: on})
}

// Mute decides whether one of the Participants is kept from this Client.
func (c *Client) Mute(ctx context.Context, id uint16, on bool) error {
	return c.wish(ctx, signal.Message{Type: signal.Mute, Participant: Participant{ID: id}, On: on})
}

// Silence decides whether a participant is kept from everyone. It needs the right to moderate.
func (c *Client) Silence(ctx context.Context, id uint16, on bool) error {
	return c.moderate(ctx, signal.Message{Type: signal.Silence, Participant: Participant{ID: id}, On: on})
}

// Remove ends a participant's call. It needs the right to moderate.
func (c *Client) Remove(ctx context.Context, id uint16) error {
	return c.moderate(ctx, signal.Message{Type: signal.Remove, Participant: Participant{ID: id}})
}

func (c *Client) moderate(ctx context.Context, m signal.Message) error {
	if !c.May(signal.Moderate) {
		return errors.New("klms: the link's token does not give the right to moderate")
	}
	return wsjson.Write(ctx, c.connection.Load().socket, m)
}

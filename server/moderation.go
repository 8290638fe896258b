package server

import (
	"context"

	"github.com/klms-voice/klms/internal/signal"
)

type action string

const (
	silence   action = "silence"
	unsilence action = "unsilence"
	remove    action = "remove"
	hangUp    action = "hang-up"
	closeRoom action = "close" // of everyone in the room
)

func silenceAction(on bool) action {
	if on {
		return silence
	}
	return unsilence
}

// An order is something to be done to a participant, by whichever node has it.
type order struct {
	Action action `json:"action"`
	Room   string `json:"room"`
	Key    string `json:"key,omitempty"`
}

// command carries out an order. It returns a refusal if there is no such participant.
func (s *Server) command(_ context.Context, o order) error {
	if !s.obey(o) {
		return refusal{signal.NotFound, "There is no such room or participant."}
	}
	return nil
}

// obey carries out an order on this node, and reports whether it concerned anyone here.
func (s *Server) obey(o order) (found bool) {
	s.mu.Lock()
	c := s.conferences[o.Room]
	s.mu.Unlock()
	if c == nil {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.entries {
		if e.local == nil || e.who.Key != o.Key && o.Action != closeRoom {
			continue
		}
		found = true
		switch o.Action {
		case silence, unsilence:
			c.setSilenced(e, o.Action == silence)
		case remove:
			e.local.end(refusal{signal.Removed, "A moderator removed you from the room."})
		case closeRoom:
			e.local.end(refusal{signal.RoomClosed, "The room was closed."})
		case hangUp:
			e.local.end(errHungUp)
		}
	}
	return found
}

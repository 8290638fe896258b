package server

import (
	"context"
	"encoding/json"

	"github.com/klms-voice/klms/internal/signal"
)

type action string

const (
	silence   action = "silence"
	unsilence action = "unsilence"
	remove    action = "remove"
	hangUp    action = "hang-up"
	// These concern everyone in the room.
	closeRoom action = "close"
	describe  action = "describe"
	// listRooms names no room.
	listRooms action = "list"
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
	Room   string `json:"room,omitempty"`
	Key    string `json:"key,omitempty"`
}

func (o order) concernsAll() bool {
	return o.Action == closeRoom || o.Action == describe || o.Action == listRooms
}

// An outcome is what one node, or all of them together, made of an order.
type outcome struct {
	Found        bool           `json:"found,omitempty"`
	Rooms        map[string]int `json:"rooms,omitempty"` // how many are in each
	Participants []description  `json:"participants,omitempty"`
	partial      bool           // a node could not be asked
}

func (o outcome) failure() error {
	if o.partial {
		return refusal{signal.Unreachable, "Not every node of the cluster answered. Try again."}
	}
	return refusal{signal.NotFound, "There is no such room or participant."}
}

// command carries out an order. It returns a refusal if there is no such participant.
func (s *Server) command(ctx context.Context, o order) error {
	result := s.obeyEverywhere(ctx, o)
	if !result.Found || result.partial && o.concernsAll() {
		return result.failure()
	}
	return nil
}

func (s *Server) obeyEverywhere(ctx context.Context, o order) outcome {
	all := s.obey(o)
	if s.node == nil || all.Found && !o.concernsAll() {
		return all
	}
	answers, complete := s.node.Ask(ctx, encodeJSON(o))
	all.partial = !complete
	for _, answer := range answers {
		var one outcome
		if json.Unmarshal(answer, &one) != nil {
			all.partial = true
			continue
		}
		all.Found = all.Found || one.Found
		all.Participants = append(all.Participants, one.Participants...)
		for name, size := range one.Rooms {
			all.Rooms[name] += size
		}
	}
	return all
}

// obey carries out an order on this node.
func (s *Server) obey(o order) outcome {
	result := outcome{Rooms: map[string]int{}}
	s.mu.Lock()
	c := s.conferences[o.Room]
	if o.Action == listRooms {
		for p := range s.participants {
			if p.joined.Load() && p.ctx.Err() == nil {
				result.Rooms[p.Room]++
			}
		}
	}
	s.mu.Unlock()
	if c == nil {
		return result
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.entries {
		if e.local == nil || e.who.Key != o.Key && !o.concernsAll() {
			continue
		}
		result.Found = true
		switch o.Action {
		case silence, unsilence:
			c.setSilenced(e, o.Action == silence)
		case remove:
			e.local.end(refusal{signal.Removed, "A moderator removed you from the room."})
		case closeRoom:
			e.local.end(refusal{signal.RoomClosed, "The room was closed."})
		case hangUp:
			e.local.end(errHungUp)
		case describe:
			result.Participants = append(result.Participants, e.local.describe())
		default: // from a newer node
		}
	}
	return result
}

package server

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/klms-voice/klms/internal/signal"
)

// A crowd that moved all at once would keep each other waiting for their handshakes.
const (
	movesAtOnce  = 20
	moveInterval = 50 * time.Millisecond
)

var move = textMessage(signal.Message{Type: signal.Move})

// Drain refuses new joins, moves the calls to other nodes where it can, and
// returns when every call has ended or ctx has.
func (s *Server) Drain(ctx context.Context) {
	s.mu.Lock()
	s.draining = true
	s.noteIdle()
	s.mu.Unlock()
	if s.node != nil {
		s.node.Drain()
	}
	asked := map[*participant]bool{}
	for {
		s.moveSome(asked)
		select {
		case <-time.After(moveInterval):
		case <-s.drained.Done():
			return
		case <-ctx.Done():
			return
		}
	}
}

// moveSome asks a few more clients to go to another node, if one would take them.
func (s *Server) moveSome(asked map[*participant]bool) {
	if s.node == nil || !s.node.Connected() {
		return
	}
	if _, ready := s.node.Others(); ready == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	enough := len(asked) + movesAtOnce
	for p := range s.participants {
		if len(asked) < enough && !asked[p] && p.conference.tell(p, move) {
			asked[p] = true
		}
	}
}

// noteIdle needs the Server's lock.
func (s *Server) noteIdle() {
	if !s.draining {
		return
	}
	for p := range s.participants {
		if p.way != byRTP {
			return
		}
	}
	s.setDrained()
}

func (s *Server) serveReadiness(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	draining := s.draining
	s.mu.Unlock()
	if draining {
		http.Error(w, "draining", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

// Close ends every call, telling its client to reconnect, and closes the media port.
func (s *Server) Close() error { return s.closed() }

func (s *Server) close() error {
	s.mu.Lock()
	s.draining = true
	for p := range s.participants {
		p.end(errDraining)
	}
	s.mu.Unlock()
	s.setDrained()
	s.running.Wait()
	if s.node != nil {
		s.node.Close()
	}
	return s.endpoint.Close()
}

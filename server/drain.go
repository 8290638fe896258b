package server

import (
	"context"
	"fmt"
	"net/http"
)

// Drain refuses new joins, and returns when every call has ended or ctx has.
func (s *Server) Drain(ctx context.Context) {
	s.mu.Lock()
	s.draining = true
	s.noteIdle()
	s.mu.Unlock()
	select {
	case <-s.drained.Done():
	case <-ctx.Done():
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
	s.running.Wait()
	return s.endpoint.Close()
}

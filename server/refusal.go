package server

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/klms-voice/klms/internal/signal"
)

// A refusal turns a request away, or ends a call, with a message for its user.
type refusal struct{ code, reason string }

func (r refusal) Error() string { return r.reason }

var (
	errDraining  = refusal{signal.Draining, "The server is shutting down."}
	errMediaLost = refusal{signal.MediaFailed, "The audio connection was lost."}
)

func (r refusal) message() signal.Message {
	m := signal.Message{Type: signal.Error, Code: r.code, Reason: r.reason}
	switch r.code {
	case signal.MediaFailed, signal.ServerFull, signal.TooManyJoins, signal.Draining, signal.Unreachable:
		m.Retry = true
	}
	return m
}

func (r refusal) status() int {
	switch r.code {
	case signal.Unauthorized:
		return http.StatusUnauthorized
	case signal.Forbidden:
		return http.StatusForbidden
	case signal.NotFound:
		return http.StatusNotFound
	case signal.TooLarge:
		return http.StatusRequestEntityTooLarge
	case signal.NotSDP:
		return http.StatusUnsupportedMediaType
	case signal.TooManyJoins:
		return http.StatusTooManyRequests
	case signal.RoomFull, signal.ServerFull, signal.Draining, signal.Unreachable:
		return http.StatusServiceUnavailable
	default:
		return http.StatusBadRequest
	}
}

// refuse answers a request with an error, which is the server's own fault unless it is a refusal.
func (s *Server) refuse(w http.ResponseWriter, err error) {
	var r refusal
	if !errors.As(err, &r) {
		s.log.Sugar().Errorw("a request failed", "error", err)
		http.Error(w, "The server failed; its log says why.", http.StatusInternalServerError)
		return
	}
	s.metrics.refusals.WithLabelValues(r.code).Inc()
	if r.code == signal.Unauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	if r.message().Retry {
		w.Header().Set("Retry-After", "1")
		w.Header().Set("Connection", "close") // so that a load balancer can pick another node
	}
	writeJSON(w, r.status(), r.message())
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}

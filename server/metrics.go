package server

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	joins, leaves, refusals *prometheus.CounterVec
}

func (s *Server) newMetrics() metrics {
	factory := promauto.With(s.config.Metrics)
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Namespace: "klms", Name: name, Help: help}, labels)
	}
	return metrics{
		joins:    counters("joins_total", "Participants whose audio connected.", "way", "codec"),
		leaves:   counters("leaves_total", "Participants who left, by the error code that they were sent.", "cause"),
		refusals: counters("refusals_total", "HTTP requests that were refused, by error code.", "code"),
	}
}

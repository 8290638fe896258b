package server

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/room"
)

const namespace = "klms"

// metrics are those with labels. The media path keeps plain counters, which are read at each scrape.
type metrics struct {
	joins, leaves, refusals *prometheus.CounterVec
}

type registrar struct{ promauto.Factory }

// counter takes at most one label, as its name and its value.
func (r registrar) counter(name, help string, read func() int64, label ...string) {
	options := prometheus.CounterOpts{Namespace: namespace, Name: name, Help: help}
	if len(label) > 0 {
		options.ConstLabels = prometheus.Labels{label[0]: label[1]}
	}
	r.NewCounterFunc(options, func() float64 { return float64(read()) })
}

func (r registrar) gauge(name, help string, read func() int) {
	r.NewGaugeFunc(prometheus.GaugeOpts{Namespace: namespace, Name: name, Help: help}, func() float64 { return float64(read()) })
}

func (s *Server) newMetrics() metrics {
	r := registrar{promauto.With(s.config.Metrics)}
	r.gauge("rooms", "Rooms with someone on this node.", func() int { return s.Stats().Rooms })
	r.gauge("participants", "Participants on this node.", func() int { return s.Stats().Participants })
	r.gauge("handshakes", "Participants whose audio is yet to connect.", func() int { return s.Stats().Handshakes })
	r.gauge("gateway_streams", "Streams that the gateway transcodes.", s.gateway.Streams)
	r.gauge("gateway_encoders", "Mixes that the gateway encodes.", func() int { return int(s.gateway.Encoders.Load()) })
	s.registerMedia(r)
	s.registerDrops(r)
	if s.node != nil {
		s.registerCluster(r)
	}
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return r.NewCounterVec(prometheus.CounterOpts{Namespace: namespace, Name: name, Help: help}, labels)
	}
	return metrics{
		joins:    counters("joins_total", "Participants whose audio connected.", "way", "codec"),
		leaves:   counters("leaves_total", "Participants who left, by the error code that they were sent.", "cause"),
		refusals: counters("refusals_total", "HTTP requests that were refused, by error code.", "code"),
	}
}

func (s *Server) registerMedia(r registrar) {
	c := &s.counters
	for direction, link := range map[string]*room.LinkCounters{"up": &c.Up, "down": &c.Down} {
		r.counter("link_packets_total", "Packets due on clients' links, as their receivers report.", link.Packets.Load, "direction", direction)
		r.counter("link_packets_lost_total", "Packets lost on clients' links.", link.Lost.Load, "direction", direction)
	}
	r.counter("packets_received_total", "Valid packets from talkers.", s.packetsIn.Load)
	r.counter("packets_sent_total", "Packets sent to listeners.", s.packetsOut.Load)
	r.counter("packets_protected_total", "Packets sent with parity, from which a listener recovers lost frames.", c.PacketsProtected.Load)
	r.counter("frames_recovered_total", "Frames lost on an uplink, and rebuilt from parity.", c.FramesRecovered.Load)
	r.counter("frames_without_side_information_total", "Frames sent as the core alone, whose high band the listener estimates.", c.Frames[codec.CoreLayers].Load)
	r.counter("frames_shed_total", "Frames left out because a listener's link had no room for their talker.", c.FramesShed.Load)
	if s.config.Metrics != nil {
		s.config.Metrics.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
			out <- layersSent(c)
			out <- forwardingDelay(c)
		}))
	}
}

func layersSent(c *room.Counters) prometheus.Metric {
	var count, sum uint64
	buckets := map[float64]uint64{}
	for layers := codec.CoreLayers; layers <= codec.MaxLayers; layers++ {
		frames := uint64(c.Frames[layers].Load())
		count, sum = count+frames, sum+frames*uint64(layers)
		buckets[float64(layers)] = count
	}
	about := prometheus.NewDesc(namespace+"_layers_sent", "Layers in each frame of speech sent to a listener.", nil, nil)
	return prometheus.MustNewConstHistogram(about, count, float64(sum), buckets)
}

func forwardingDelay(c *room.Counters) prometheus.Metric {
	var count uint64
	buckets := map[float64]uint64{}
	for i := range c.Holds {
		if count += uint64(c.Holds[i].Load()); i < len(room.HoldBounds) {
			buckets[room.HoldBounds[i].Seconds()] = count
		}
	}
	about := prometheus.NewDesc(namespace+"_forwarding_delay_seconds", "How long each packet's oldest frame waited in its room.", nil, nil)
	return prometheus.MustNewConstHistogram(about, count, time.Duration(c.HoldNanos.Load()).Seconds(), buckets)
}

func (s *Server) registerDrops(r registrar) {
	drops := s.endpoint.Drops
	for cause, count := range map[string]*atomic.Int64{
		"stray": &drops.Stray, "excess": &drops.Excess, "invalid": &s.packetsRejected,
		"receive-queue": &drops.Inbox, "udp-send": &drops.UDPSend, "tcp-queue": &drops.TCPSend,
		"gateway-invalid": &s.gateway.Rejected, "gateway-queue": &s.gateway.Dropped,
	} {
		r.counter("packets_dropped_total", "Packets that the server threw away.", count.Load, "cause", cause)
	}
}

func (s *Server) registerCluster(r registrar) {
	c := &s.node.Counters
	r.gauge("cluster_nodes", "Nodes that this one can reach, itself included; 0 without NATS.", func() int {
		if others, _ := s.node.Others(); s.node.Connected() {
			return others + 1
		}
		return 0
	})
	for direction, count := range map[string]*atomic.Int64{"out": &c.BytesOut, "in": &c.BytesIn} {
		r.counter("cluster_bytes_total", "Subjects and payloads exchanged with NATS.", count.Load, "direction", direction)
	}
	for cause, count := range map[string]*atomic.Int64{"unsent": &c.Unsent, "stale": &c.Stale} {
		r.counter("cluster_messages_dropped_total", "Messages that NATS did not take, and audio that it brought too late.", count.Load, "cause", cause)
	}
}

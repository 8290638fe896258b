// Package adapt is a pion interceptor that fits KLMS to each subscriber. A server
// writes the same packet to everyone, and each gets the layers that its link carries,
// with parity if the link loses packets. Other codecs pass untouched.
//
// One packet in is one packet out, with the same sequence number and timestamp.
// The link is judged from RTCP, so the program must read it from each RTPSender, as
// for any interceptor.
//
// The package does not import pion/webrtc, and so serves v3 and v4.
package adapt

import (
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/pion/interceptor"
	"github.com/pion/interceptor/pkg/twcc"

	"github.com/klms-voice/klms/rtpcodec"
)

// ErrNoStream reports an SSRC under which no KLMS track is being sent.
var ErrNoStream = errors.New("klms: no KLMS stream has this SSRC; it starts once the offer and the answer are both set")

// An Adapter knows the KLMS streams that an API's peer connections send. It is safe for concurrent use.
type Adapter struct {
	streams sync.Map // by SSRC
}

// Register adds the interceptor to a registry, with pion's for transport-wide sequence
// numbers. Call it after adding the others, so that they see the packets as cut.
func Register(registry *interceptor.Registry) (*Adapter, error) {
	numberer, err := twcc.NewHeaderExtensionInterceptor()
	if err != nil {
		return nil, err
	}
	a := new(Adapter)
	registry.Add(numberer)
	registry.Add(factory{a})
	return a, nil
}

type factory struct{ *Adapter }

func (f factory) NewInterceptor(string) (interceptor.Interceptor, error) {
	return newConnection(f.Adapter), nil
}

// SetCap limits a stream's mean payload rate, whatever its link carries; 0 lifts the
// limit. The core layer is sent even if it exceeds the cap.
func (a *Adapter) SetCap(ssrc uint32, kbps float64) error {
	if kbps < 0 || math.IsNaN(kbps) || math.IsInf(kbps, 0) {
		return fmt.Errorf("klms: a cap of %v kbit/s is no rate", kbps)
	}
	return a.with(ssrc, func(s *stream) { s.packetizer.SetCap(kbps) })
}

// Stats describes a stream. The counts are since its start.
type Stats struct {
	Packets      int64
	PayloadBytes int64
	// Layers is of the last frame of speech.
	Layers int
	// Plan is for the whole peer connection. Its ExtraFrames is not followed.
	Plan rtpcodec.Plan
}

// Stats describes a stream now.
func (a *Adapter) Stats(ssrc uint32) (stats Stats, err error) {
	err = a.with(ssrc, func(s *stream) {
		stats = Stats{Packets: s.sent.packets, PayloadBytes: s.sent.bytes, Layers: s.layers, Plan: s.connection.plan}
	})
	return stats, err
}

func (a *Adapter) with(ssrc uint32, use func(*stream)) error {
	found, ok := a.streams.Load(ssrc)
	if !ok {
		return ErrNoStream
	}
	s := found.(*stream)
	s.connection.mu.Lock()
	defer s.connection.mu.Unlock()
	use(s)
	return nil
}

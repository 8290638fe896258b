package pionv3

import (
	"errors"
	"sync"

	"github.com/pion/rtp"
	"github.com/pion/webrtc/v3"
	"github.com/pion/webrtc/v3/pkg/media"

	"github.com/klms-voice/klms/rtpcodec"
)

// A SampleTrack stands in for webrtc.TrackLocalStaticSample, which in v3 has no way
// to learn a payloader.
type SampleTrack struct {
	*webrtc.TrackLocalStaticRTP

	mu         sync.Mutex
	sequencer  rtp.Sequencer
	packetizer rtp.Packetizer
}

// NewSampleTrack returns a track to add to any number of peer connections.
func NewSampleTrack(id, streamID string) (*SampleTrack, error) {
	track, err := webrtc.NewTrackLocalStaticRTP(Capability(), id, streamID)
	if err != nil {
		return nil, err
	}
	sequencer := rtp.NewRandomSequencer()
	packetizer := rtp.NewPacketizerWithOptions(rtpcodec.MaxPayloadBytes, rtpcodec.Payloader{}, sequencer, rtpcodec.ClockRate)
	return &SampleTrack{TrackLocalStaticRTP: track, sequencer: sequencer, packetizer: packetizer}, nil
}

// WriteSample sends one frame from a codec.Encoder, and takes its Duration to be 20 ms.
// An empty frame, as DTX makes in a pause, only moves the clock on.
func (t *SampleTrack) WriteSample(sample media.Sample) (err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for range sample.PrevDroppedPackets {
		t.sequencer.NextSequenceNumber()
		t.packetizer.SkipSamples(rtpcodec.FrameTicks)
	}
	for _, packet := range t.packetizer.Packetize(sample.Data, rtpcodec.FrameTicks) {
		err = errors.Join(err, t.WriteRTP(packet))
	}
	return err
}

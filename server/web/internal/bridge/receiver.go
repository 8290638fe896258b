package bridge

import (
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/pipeline"
	"github.com/klms-voice/klms/internal/resample"
)

// stepSamples is 1 ms: what is read ahead of the sound card adds to the delay.
const stepSamples = codec.SampleRate / 1000

// A Receiver plays packets at the sound card's rate.
type Receiver struct {
	*pipeline.Receiver
	resampler *resample.Resampler
	pcm       [stepSamples]int16
	floats    [stepSamples]float32
	ready     []float32
	meter     meter
}

// NewReceiver returns a Receiver that plays at sampleRate.
func NewReceiver(sampleRate int) (*Receiver, error) {
	resampler, err := resample.New(codec.SampleRate, sampleRate)
	if err != nil {
		return nil, err
	}
	return &Receiver{Receiver: pipeline.NewReceiver(pipeline.ReceiverOptions{}), resampler: resampler}, nil
}

// Play fills samples with the mix of all talkers.
func (r *Receiver) Play(now time.Duration, samples []float32) {
	for len(r.ready) < len(samples) {
		r.Read(now, r.pcm[:])
		r.ready = r.resampler.Process(r.ready, resample.AppendFloat(r.floats[:0], r.pcm[:]))
	}
	r.ready = append(r.ready[:0], r.ready[copy(samples, r.ready):]...)
}

// Time converts a reading of the AudioContext's clock.
func Time(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

package bridge

import (
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/pipeline"
	"github.com/klms-voice/klms/internal/resample"
)

// A Receiver plays packets at the sound card's rate.
type Receiver struct {
	*pipeline.Receiver
	sampleRate int
	resampler  *resample.Resampler
	pcm        [codec.FrameSamples]int16
	floats     [codec.FrameSamples]float32
	ready      []float32
	meter      meter
}

// NewReceiver returns a Receiver that plays at sampleRate.
func NewReceiver(sampleRate int) (*Receiver, error) {
	resampler, err := resample.New(codec.SampleRate, sampleRate)
	if err != nil {
		return nil, err
	}
	return &Receiver{Receiver: pipeline.NewReceiver(pipeline.ReceiverOptions{}), sampleRate: sampleRate, resampler: resampler}, nil
}

// Play fills samples with the mix of all talkers.
func (r *Receiver) Play(now time.Duration, samples []float32) {
	for len(r.ready) < len(samples) {
		// What is read ahead of the sound card adds to the delay.
		needed := (len(samples)-len(r.ready))*codec.SampleRate/r.sampleRate + 1
		pcm := r.pcm[:min(needed, len(r.pcm))]
		r.Read(now, pcm)
		r.ready = r.resampler.Process(r.ready, resample.AppendFloat(r.floats[:0], pcm))
	}
	r.ready = append(r.ready[:0], r.ready[copy(samples, r.ready):]...)
}

// Time converts a reading of the AudioContext's clock.
func Time(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

package bridge

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/resample"
	"github.com/klms-voice/klms/internal/testsignal"
	"github.com/klms-voice/klms/rtpcodec"
)

const (
	carrierRate = 48000
	quantum     = 128 // samples that a worklet asks for at a time
)

// A loop plays a Sender's payloads on a Receiver, as the page does with echo on.
type loop struct {
	sender   *Sender
	receiver *Receiver
	cardRate int
	speech   []float32
	output   [quantum]float32

	sent, played int // samples
	sequence     uint16
	bytes        int
}

func newLoop(tb testing.TB, cardRate int) *loop {
	tb.Helper()
	up, err := resample.New(codec.SampleRate, carrierRate)
	require.NoError(tb, err)
	l := &loop{cardRate: cardRate, speech: up.Process(nil, resample.AppendFloat(nil, testsignal.Speech(1, 4*time.Second)))}
	l.sender, err = NewSender(carrierRate)
	require.NoError(tb, err)
	l.receiver, err = NewReceiver(cardRate)
	require.NoError(tb, err)
	return l
}

func (l *loop) now() time.Duration { return Time(float64(l.played) / float64(l.cardRate)) }

// step sends one carrier frame and plays until the next is due. It returns the energy in and out.
func (l *loop) step(samples int) (said, heard float64) {
	frame := l.speech[l.sent%len(l.speech):][:samples]
	if payload, _ := l.sender.Encode(frame); len(payload) > 0 {
		l.sequence++
		l.bytes += len(payload)
		_ = l.receiver.Push(l.now(), rtpcodec.Packet{Sequence: l.sequence, Timestamp: uint32(l.sent), Payload: payload})
	}
	for l.sent += samples; l.played*carrierRate < l.sent*l.cardRate; l.played += quantum {
		l.receiver.Play(l.now(), l.output[:])
		heard += energy(l.output[:]) / float64(l.cardRate)
	}
	return energy(frame) / carrierRate, heard
}

func energy(samples []float32) (sum float64) {
	for _, s := range samples {
		sum += float64(s * s)
	}
	return sum
}

func TestSpeechCrossesAtAnySoundCardRate(t *testing.T) {
	for _, cardRate := range []int{16000, 44100, 48000, 96000} {
		t.Run(fmt.Sprint(cardRate), func(t *testing.T) {
			l := newLoop(t, cardRate)
			var said, heard, best float64
			var rates []float64
			for frame := 1; frame <= 200; frame++ {
				in, out := l.step(960)
				said, heard = said+in, heard+out
				status := l.receiver.Status(time.Duration(frame) * codec.FrameDuration)
				best = max(best, status.Layers)
				if frame%50 == 0 {
					rates = append(rates, status.PayloadKbps-float64(l.bytes)*8/1000)
					l.bytes = 0
				}
			}
			assert.InEpsilon(t, said, heard, 0.25)
			assert.InDeltaSlice(t, make([]float64, 4), rates, 0.01, "error of the rate shown")
			assert.EqualValues(t, codec.MaxLayers, best)
			assert.Zero(t, l.receiver.Stats().Concealed)
		})
	}
}

func TestCarrierFramesOfOtherLengths(t *testing.T) {
	short, usual := newLoop(t, 48000), newLoop(t, 48000)
	for range 50 {
		short.step(480)
		short.step(480)
		usual.step(960)
	}
	assert.Equal(t, usual.sender.Stats(), short.sender.Stats())

	_, err := usual.sender.Encode(make([]float32, 1920))
	assert.ErrorIs(t, err, errLongFrame)
}

// A collection in the worklet would interrupt the audio.
func TestNothingIsAllocatedPerFrame(t *testing.T) {
	l := newLoop(t, 44100)
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		for range 200 {
			l.step(960)
			l.receiver.Status(l.now())
		}
	}))
}

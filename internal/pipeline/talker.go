package pipeline

import (
	"slices"
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/jitter"
)

// TalkerStats describes what one talker is playing now.
type TalkerStats struct {
	ID       uint16
	Speaking bool
	Layers   int  // of the last frame; 0 if it was concealed or comfort noise
	Backward bool // the last frame was in the codec's backward mode
	HighBand codec.HighBand
	Delay    time.Duration // in the playout buffer
}

// A Talker is one voice in a Receiver, with its own buffer and decoder.
type Talker struct {
	id      uint16
	decoder *codec.Decoder // nil if the Receiver does not decode
	buffer  *jitter.Buffer
	heardAt time.Duration
	pcm     []int16
}

func newTalker(id uint16, options ReceiverOptions) *Talker {
	t := &Talker{id: id}
	var decoder jitter.Decoder = silence{}
	if !options.NoDecode {
		t.decoder = codec.NewDecoder()
		decoder = t.decoder
	}
	bufferOptions := jitter.Options{MinDelay: options.MinDelay}
	if options.OnPlay != nil {
		bufferOptions.OnPlay = func(number int64, at time.Duration) { options.OnPlay(id, number, at) }
	}
	t.buffer = jitter.New(decoder, bufferOptions)
	return t
}

// ID is the talker's number in the stream.
func (t *Talker) ID() uint16 { return t.id }

// Render decodes the talker's next samples for [Receiver.Mix]. Different talkers
// may render at the same time, while nothing else uses their Receiver.
func (t *Talker) Render(now time.Duration, samples int) {
	t.pcm = slices.Grow(t.pcm[:0], samples)[:samples]
	t.buffer.Read(now, t.pcm)
}

// Stats describes the talker now.
func (t *Talker) Stats() TalkerStats {
	frame := t.buffer.Playing()
	stats := TalkerStats{ID: t.id, Speaking: t.buffer.Speaking(), Layers: codec.Layers(frame), Backward: codec.IsBackward(frame), Delay: t.buffer.Delay()}
	if t.decoder != nil {
		stats.HighBand = t.decoder.HighBand()
	}
	return stats
}

func (t *Talker) setABWE(on bool) {
	if t.decoder != nil {
		t.decoder.SetABWE(on)
	}
}

// silence is the decoder of a Receiver that does not decode.
type silence struct{}

func (silence) Decode(pcm []int16, _ []byte) error { clear(pcm); return nil }

func (silence) ConcealBefore(pcm []int16, _ []byte) error { clear(pcm); return nil }

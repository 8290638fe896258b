package gateway

import (
	"bytes"
	"slices"
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/pipeline"
	"github.com/klms-voice/klms/internal/stock"
)

const (
	// warmUpFrames bring a new encoder close to the state of one that cannot be cloned.
	warmUpFrames = 4
	// quietPeak is 30 dB below full scale.
	quietPeak = 1000
)

// A mix is one encoder, and the listeners who share it.
type mix struct {
	codec     *stock.Codec
	listeners []*Line
	without   uint16        // the talker number of its one listener, or tapID if it has every talker
	neededAt  time.Duration // when that listener was last among the talkers

	mixer   pipeline.Mixer
	encoder stock.Encoder
	voices  []*pipeline.Talker
	recent  [warmUpFrames][codec.FrameSamples]int16 // the newest last

	payload, spare []byte
	settled        bool
}

func (m *mix) add(l *Line) { l.mix, m.listeners = m, append(m.listeners, l) }

// follow goes on from another mix, so that a listener's decoder does not notice the change.
func (m *mix) follow(other *mix) {
	m.mixer, m.recent = other.mixer, other.recent
	if cloner, can := other.encoder.(stock.Cloner); can {
		m.encoder = cloner.Clone()
		return
	}
	for i := range m.recent {
		m.payload, _ = m.encoder.Encode(m.payload[:0], m.recent[i][:]) // it is not sent
	}
}

func (m *mix) quiet() bool { return slices.Max(m.recent[warmUpFrames-1][:]) < quietPeak }

func (m *mix) play(at time.Duration, talkers []*pipeline.Talker) {
	m.voices = m.voices[:0]
	for _, t := range talkers {
		if t.ID() != m.without {
			m.voices = append(m.voices, t)
		}
	}
	copy(m.recent[:], m.recent[1:])
	pcm := &m.recent[warmUpFrames-1]
	m.mixer.Mix(pcm[:], m.voices)
	// An idle room costs nothing to encode once the encoder has settled on one payload for silence.
	silent := *pcm == [codec.FrameSamples]int16{}
	if !silent || !m.settled {
		payload, err := m.encoder.Encode(m.spare[:0], pcm[:])
		if err != nil {
			return // the listeners conceal it
		}
		m.settled = silent && bytes.Equal(payload, m.payload)
		m.payload, m.spare = payload, m.payload
	}
	for _, l := range m.listeners {
		l.send(at, m.payload)
	}
}

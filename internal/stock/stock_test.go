package stock

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/klms-voice/klms/bench/score"
	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/testsignal"
)

var speech = testsignal.Speech(1, 2*time.Second)

func encodeAll(c *Codec, pcm []int16) (payloads [][]byte) {
	encoder := c.NewEncoder()
	for frame := range slices.Chunk(pcm, codec.FrameSamples) {
		payloads = append(payloads, must(encoder.Encode(nil, frame)))
	}
	return payloads
}

func TestRoundTrip(t *testing.T) {
	for c, minSNR := range map[*Codec]float64{Opus: 15, G722: 25, PCMU: 25, PCMA: 25} {
		var pcm []int16
		decoder := c.NewDecoder()
		for _, payload := range encodeAll(c, speech) {
			pcm = must(decoder.Decode(pcm, payload))
		}
		original := speech[:len(speech)-codec.FrameSamples]
		if snr := score.LowBandSNR(original, score.Align(original, pcm, 0, codec.FrameSamples)); len(pcm) != len(speech) || snr < minSNR {
			t.Errorf("%s: %d samples at %.1f dB", c.Name, len(pcm), snr)
		}
	}
}

func TestSteadyVoiceGoesOnThroughALoss(t *testing.T) {
	voice := make([]int16, 30*codec.FrameSamples)
	for i := range voice {
		phase := 2 * math.Pi * float64(i) / 110
		voice[i] = int16(5000*math.Sin(phase) + 2000*math.Sin(5*phase))
	}
	const lost = 20
	for _, c := range Codecs {
		var want, got []int16
		whole, lossy, payloads := c.NewDecoder(), c.NewDecoder(), encodeAll(c, voice)
		for i, payload := range payloads {
			if want = must(whole.Decode(want, payload)); i == lost {
				got = lossy.Recover(got, codec.FrameSamples, payloads[i+1])
			} else {
				got = must(lossy.Decode(got, payload))
			}
		}
		around := func(pcm []int16) []int16 { return pcm[(lost-1)*codec.FrameSamples:][:3*codec.FrameSamples] }
		// Silence in its place would score 4.8 dB.
		if snr := score.LowBandSNR(around(want), around(got)); len(got) != len(want) || snr < 7 {
			t.Errorf("%s: %d of %d samples, at %.1f dB", c.Name, len(got), len(want), snr)
		}
	}
}

func TestNamed(t *testing.T) {
	for name, want := range map[string]*Codec{"Opus": Opus, "g.722": G722, "pcmu": PCMU, "G729": nil, "": nil} {
		if got, err := Named(name); got != want || (err == nil) != (want != nil) {
			t.Errorf("%q: got %v, %v", name, got, err)
		}
	}
}

// FuzzDecode holds the libraries too to account: a panic would end every call.
func FuzzDecode(f *testing.F) {
	payloads := encodeAll(Opus, speech[:3*codec.FrameSamples])
	for mode := range 32 { // Opus's first byte
		f.Add(append([]byte{byte(mode<<3 | mode%8)}, payloads[1][1:]...), payloads[2], uint16(mode*40))
	}
	f.Fuzz(func(t *testing.T, first, second []byte, lost uint16) {
		for _, c := range []*Codec{Opus, G722} { // G.711 is a table
			decoder := c.NewDecoder()
			for _, payload := range [][]byte{first, second, first} {
				if len(payload) == 0 {
					continue
				}
				if pcm := decoder.Recover(nil, int(lost%700), payload); len(pcm) > int(lost%700) {
					t.Errorf("%s recovered %d of %d samples", c.Name, len(pcm), lost%700)
				}
				if pcm, _ := decoder.Decode(nil, payload); len(pcm) > max(2*len(payload), maxOpusSamples) {
					t.Errorf("%s made %d samples of %d bytes", c.Name, len(pcm), len(payload))
				}
			}
		}
	})
}

func BenchmarkCodecs(b *testing.B) {
	for _, c := range Codecs {
		frames, payloads := slices.Collect(slices.Chunk(speech, codec.FrameSamples)), encodeAll(c, speech)
		b.Run(c.Name+"/encode", func(b *testing.B) {
			encoder, buf := c.NewEncoder(), []byte(nil)
			for n := 0; b.Loop(); n++ {
				buf = must(encoder.Encode(buf[:0], frames[n%len(frames)]))
			}
		})
		b.Run(c.Name+"/decode", func(b *testing.B) {
			decoder, pcm := c.NewDecoder(), []int16(nil)
			for n := 0; b.Loop(); n++ {
				pcm = must(decoder.Decode(pcm[:0], payloads[n%len(payloads)]))
			}
		})
	}
}

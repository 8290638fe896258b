//go:build peers || corpus

package peers

import (
	"errors"
	"math"
	"testing"
	"time"

	"github.com/klms-voice/klms/bench/score"
	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/klmsfile"
)

// A job processes one clip.
type job func() error

// A workload holds the jobs of klms and of Opus for one clip.
type workload struct {
	frames                               int
	encode, decode, decodeCore           job
	opusEncode, opusDecode, opusDecode12 job
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newWorkload(pcm []int16) workload {
	frames := Frames(pcm)
	stream := must(klmsfile.EncodePCM(pcm, codec.EncoderOptions{}))
	output, buffer := make([]int16, len(frames)*codec.FrameSamples), make([]byte, 0, codec.MaxFrameBytes)
	decoding := func(kbps float64) job {
		cut := klmsfile.FromFrames(must(must(stream.Cut(kbps)).Frames()), stream.Samples)
		return func() error { return cut.Decode(true, func([]int16) error { return nil }) }
	}
	frames = frames[:klmsfile.FrameCount(stream.Samples)]
	opusDecoding := func(o Opus) job {
		packets := must(o.Encode(frames))
		return func() error { return o.Decode(output, packets) }
	}
	return workload{
		frames: len(frames),
		encode: func() error {
			encoder := codec.NewEncoder(codec.EncoderOptions{})
			var cutter codec.Cutter
			for _, frame := range frames {
				cutter.Cut(must(encoder.Encode(buffer, frame)), 79) // 32 kbit/s with the payload's header
			}
			return nil
		},
		decode:       decoding(32),
		decodeCore:   decoding(0),
		opusEncode:   func() error { _, err := Opus{Kbps: 32}.Encode(frames); return err },
		opusDecode:   opusDecoding(Opus{Kbps: 32}),
		opusDecode12: opusDecoding(Opus{Kbps: 12}),
	}
}

// BenchmarkAgainstOpus takes turns between the two codecs, clip by clip, and
// keeps each clip's best time, so that other load on the machine cancels out.
func BenchmarkAgainstOpus(b *testing.B) {
	var workloads []workload
	frames := 0
	for i, clip := range must(score.Corpus("dev")) {
		if i%4 == 0 {
			w := newWorkload(clip.PCM)
			workloads, frames = append(workloads, w), frames+w.frames
		}
	}
	compare := func(name string, jobs func(workload) [2]job) {
		b.Run(name, func(b *testing.B) {
			best := make([][2]float64, len(workloads))
			for i := range best {
				best[i] = [2]float64{math.Inf(1), math.Inf(1)}
			}
			for b.Loop() {
				for i, w := range workloads {
					for side, run := range jobs(w) {
						start := time.Now()
						if err := run(); err != nil {
							b.Fatal(err)
						}
						best[i][side] = min(best[i][side], time.Since(start).Seconds())
					}
				}
			}
			var klms, opus float64
			for _, seconds := range best {
				klms, opus = klms+seconds[0], opus+seconds[1]
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(1e6*klms/float64(frames), "klms-µs/frame")
			b.ReportMetric(1e6*opus/float64(frames), "opus-µs/frame")
			b.ReportMetric(klms/opus, "×opus")
		})
	}
	b.Log(OpusVersion())
	compare("encode+decode/32k", func(w workload) [2]job {
		return [2]job{
			func() error { return errors.Join(w.encode(), w.decode()) },
			func() error { return errors.Join(w.opusEncode(), w.opusDecode()) },
		}
	})
	compare("decode/32k", func(w workload) [2]job { return [2]job{w.decode, w.opusDecode} })
	compare("decode/core+ABWE/12k", func(w workload) [2]job { return [2]job{w.decodeCore, w.opusDecode12} })
}

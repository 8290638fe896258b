package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/codec/internal/abwe"
	"github.com/klms-voice/klms/codec/internal/dsp"
	"github.com/klms-voice/klms/codec/internal/highband"
	"github.com/klms-voice/klms/codec/internal/lowband"
	"github.com/klms-voice/klms/codec/internal/mdct"
	"github.com/klms-voice/klms/codec/internal/qmf"
	offline "github.com/klms-voice/klms/internal/dsp"
)

// An example is one frame for the network to learn from. Its levels are relative to the features'.
type example struct {
	features abwe.Features
	truth    highband.Intensities
	// faint is the level at which the high band starts to be heard, at a usual listening volume.
	faint  float32
	active bool
}

// The weights of the loss. They trade PESQ, which punishes any excess, against
// spectral distance, which is least at the median.
const (
	pauseWeight    = 0.1
	loudnessWeight = 0.8
	excessFactor   = 6.5
	// faintBelow is how many octaves under the speech's level a band starts to be heard.
	faintBelow = 11
)

const copies, epochs = 2, 10

// distance returns the error in decibels of one estimated intensity, and its derivative.
func (x *example) distance(i int, estimate float32) (loss, slope float32) {
	miss, weight := estimate-x.truth[i], highband.Importance[i%highband.Bands]
	if !x.active {
		weight *= pauseWeight
	}
	soft := dsp.Sqrt(miss*miss + 1)
	return weight * (soft - 1), weight * miss / soft
}

// annoyance adds the error in loudness, where an excess counts for much more than a lack.
func (x *example) annoyance(i int, estimate float32) (loss, slope float32) {
	loss, slope = x.distance(i, estimate)
	const exponent = 0.23 // Zwicker's law of loudness
	power := dsp.Exp2(dsp.Clamp(2*(estimate-x.faint), -30, 30))
	loudness := dsp.Exp2(exponent * dsp.Log2(1+power))
	miss := loudness - dsp.Exp2(exponent*dsp.Log2(1+dsp.Exp2(2*(x.truth[i]-x.faint))))
	weight := loudnessWeight * highband.Importance[i%highband.Bands]
	if miss > 0 {
		weight *= excessFactor
	}
	soft := dsp.Sqrt(miss*miss + 1)
	loss += weight * (soft - 1)
	slope += weight * miss / soft * loudness * exponent * 2 * math.Ln2 * power / (1 + power)
	return loss, slope
}

// One recording in so many comes through a phone line, or in the backward mode.
const phoneInterval, backwardInterval = 13, 11

// trainExtension fits the network of the bandwidth extension.
func trainExtension(speech []recording, out *source) {
	random := rand.New(rand.NewPCG(3, 4)) //nolint:gosec // training is repeatable
	var examples []example
	for i, r := range slices.Repeat(speech, copies) {
		// Other levels and colourings stand in for other microphones.
		r = r.coloured(0.6*random.Float64() - 0.3).amplified(math.Exp2(3*random.Float64() - 2))
		heard := r
		if i%phoneInterval == 1 {
			heard = r.byPhone()
		}
		examples = append(examples, r.examples(heard.encode(codec.EncoderOptions{Backward: i%backwardInterval == 0}))...)
	}
	net := newNetwork(abwe.Widths[:], random)
	for epoch := range epochs {
		random.Shuffle(len(examples), func(i, j int) { examples[i], examples[j] = examples[j], examples[i] })
		var total float64
		for start := 0; start+batchSize <= len(examples); start += batchSize {
			batch := examples[start:][:batchSize]
			for n := range batch {
				output, slopes := net.forward(n, batch[n].features.Values[:])
				for i := range highband.Size {
					var cautious, median float32
					cautious, slopes[i] = batch[n].annoyance(i, output[i])
					median, slopes[highband.Size+i] = batch[n].distance(i, output[highband.Size+i])
					total += float64(cautious + median)
				}
			}
			done := (float64(epoch) + float64(start)/float64(len(examples))) / epochs
			net.learn(float32(0.003 * (1 - done)))
		}
		fmt.Printf("%.3f ", total/float64(len(examples)))
	}
	fmt.Println("loss")
	var weights [][]float64
	for _, layer := range net.layers {
		weights = append(weights, rounded(widen(layer.weights), 1000))
	}
	out.declare("Extension", "has the weights of the bandwidth extension's network, layer by layer.", "[][]float32"+rows(weights, 4))
}

// coloured tilts the spectrum by adding a share of the previous sample.
func (r recording) coloured(share float64) recording {
	tilted := make(recording, len(r))
	for i := 1; i < len(r); i++ {
		tilted[i] = int16((float64(r[i]) + share*float64(r[i-1])) / (1 + math.Abs(share)))
	}
	return tilted
}

// byPhone keeps 300 to 3400 Hz.
func (r recording) byPhone() recording {
	const taps = 129
	band := offline.LowPass(3500, taps)
	floats.Sub(band, offline.LowPass(250, taps))
	return offline.PCM(offline.Filter(offline.Floats(r), band, 1))
}

// examples pairs the cores of frames with the recording's high band.
func (r recording) examples(frames [][]byte) (examples []example) {
	var decoder lowband.Decoder
	var transform mdct.Analyzer
	var listener abwe.Listener
	for f, truth := range r.cores(frames) {
		var samples qmf.Band
		var core mdct.Spectrum
		decoder.Decode(&samples, &f.Low)
		transform.Transform(&core, &samples)
		x := example{truth: truth}
		listener.Listen(&x.features, &core, f)
		for i := range x.truth {
			x.truth[i] -= x.features.Level
		}
		examples = append(examples, x)
	}

	var powers []float64
	var sum float64
	for pcm := range slices.Chunk(r, codec.FrameSamples) {
		var power float64
		for _, s := range pcm {
			power += float64(s) * float64(s) / codec.FrameSamples
		}
		powers, sum = append(powers, power), sum+power
	}
	loudest, level := slices.Max(powers), float32(math.Log2(sum/float64(len(powers))+1)/2)
	for n := range examples {
		examples[n].active = powers[n] > loudest/1000
		examples[n].faint = level - faintBelow - examples[n].features.Level
	}
	return examples
}

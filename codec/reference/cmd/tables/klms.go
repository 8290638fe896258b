package main

import (
	"fmt"

	"github.com/klms-voice/klms/bench/score"
	"github.com/klms-voice/klms/codec/reference"
	"github.com/klms-voice/klms/internal/dsp"
)

const fewestBits = 3

type result struct{ pesq, snr float64 }

// A coder codes a signal at 8 kHz.
type coder func([]float64) []float64

// A published predictor has results for 3 to 6 bits.
type published struct {
	name           string
	create         func() reference.Predictor
	table1, table2 [4]result
}

var (
	nlms = published{
		"NLMS", func() reference.Predictor { return reference.NewNLMS() },
		[4]result{{3.5625, 17.3006}, {3.9530, 21.3992}, {3.9530, 25.2355}, {4.3288, 28.9038}},
		[4]result{{3.5134, 12.1517}, {3.9088, 13.3230}, {4.1380, 14.0278}, {4.2822, 14.4345}},
	}
	klms = published{
		"KLMS", func() reference.Predictor { return reference.NewKLMS() },
		[4]result{{3.5586, 19.2107}, {3.9773, 24.0261}, {4.2338, 28.2057}, {4.3738, 32.3236}},
		[4]result{{3.5398, 12.8200}, {3.9735, 13.9954}, {4.2216, 14.4931}, {4.3546, 14.7338}},
	}
)

func (p published) coder(bits int) coder {
	return func(x []float64) []float64 { return reference.ADPCM(x, bits, p.create()) }
}

func (b bench) printTable1() error {
	fmt.Print("First paper, Table 1: narrowband\n\n")
	return printBeside(b.narrowband, func(p published) [4]result { return p.table1 })
}

func (b bench) printTable2() error {
	fmt.Print("First paper, Table 2: wideband\n\n")
	return printBeside(func(code coder) (result, error) {
		return b.wideband(func(x []float64) []float64 { return reference.Wideband(x, code) })
	}, func(p published) [4]result { return p.table2 })
}

func printBeside(measure func(coder) (result, error), table func(published) [4]result) error {
	fmt.Println("| Predictor | Bits | PESQ, paper | PESQ, ours | SNR, paper | SNR, ours |\n|---|---|---|---|---|---|")
	for _, p := range []published{nlms, klms} {
		for i, paper := range table(p) {
			ours, err := measure(p.coder(fewestBits + i))
			if err != nil {
				return err
			}
			fmt.Printf("| %s | %d | %.2f | %.2f | %.1f | %.1f |\n", p.name, fewestBits+i, paper.pesq, ours.pesq, paper.snr, ours.snr)
		}
	}
	return nil
}

// printHighBands shows what bounds Table 2, whatever codes the low band.
func (b bench) printHighBands() error {
	parametric := func(cueRate int) func(low, high []float64) []float64 {
		return func(low, high []float64) []float64 { return reference.ParametricHighBand(low, high, cueRate) }
	}
	fmt.Println("| Around an uncoded low band | PESQ | SNR |\n|---|---|---|")
	for _, row := range []struct {
		name string
		high func(low, high []float64) []float64
	}{
		{"cues at the paper's 20 frames/s", parametric(reference.CueRate)},
		{"cues at 50 frames/s", parametric(50)},
		{"cues at 100 frames/s", parametric(100)},
		{"no high band", func(low, _ []float64) []float64 { return make([]float64, len(low)) }},
	} {
		r, err := b.wideband(func(x []float64) []float64 {
			low, high := reference.Split(x)
			return reference.Merge(low, row.high(low, high), len(x))
		})
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %.2f | %.1f |\n", row.name, r.pesq, r.snr)
	}
	return nil
}

func (b bench) narrowband(code coder) (result, error) {
	return b.mean(b.scorer.NarrowbandPESQ, func(pcm []int16) []int16 {
		return dsp.PCM(reference.Narrowband(dsp.Floats(pcm)))
	}, code)
}

func (b bench) wideband(code func([]float64) []float64) (result, error) {
	return b.mean(b.scorer.PESQ, func(pcm []int16) []int16 { return pcm }, code)
}

func (b bench) mean(pesq func(original, output []int16) (float64, error), prepare func([]int16) []int16, code coder) (result, error) {
	results, err := score.Map(b.clips, func(_ int, clip score.Clip) (result, error) {
		original := prepare(clip.PCM)
		output := code(dsp.Floats(original))
		value, err := pesq(original, dsp.PCM(output))
		return result{value, dsp.SNR(dsp.Floats(original), output)}, err
	})
	var mean result
	for _, r := range results {
		mean.pesq += r.pesq / float64(len(results))
		mean.snr += r.snr / float64(len(results))
	}
	return mean, err
}

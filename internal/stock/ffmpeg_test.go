//go:build interop

package stock

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/testsignal"
)

func ffmpeg(t *testing.T, input []byte, from, to string) []byte {
	command := exec.CommandContext(t.Context(), "ffmpeg", strings.Fields("-v error "+from+" -i - "+to+" -")...)
	command.Stdin, command.Stderr = bytes.NewReader(input), os.Stderr
	return must(command.Output())
}

func littleEndian(pcm []int16) []byte { return must(binary.Append(nil, binary.LittleEndian, pcm)) }

// signals are speech, and what drives a coder to its limits.
func signals() map[string][]int16 {
	random := rand.New(rand.NewPCG(1, 2))
	generate := func(sample func(i float64) float64) []int16 {
		pcm := make([]int16, 5*codec.SampleRate)
		for i := range pcm {
			pcm[i] = int16(math.MaxInt16 * min(max(sample(float64(i)), -1), 1))
		}
		return pcm
	}
	return map[string][]int16{
		"speech":  testsignal.Speech(2, 20*time.Second),
		"silence": generate(func(float64) float64 { return 0 }),
		"noise":   generate(func(float64) float64 { return random.NormFloat64() }),
		"sweep":   generate(func(i float64) float64 { return math.Sin(i * i / 50000) }),
		"square":  generate(func(i float64) float64 { return 1000 * math.Sin(i/40) * max(math.Sin(i/3000), 0) }),
	}
}

func randomBytes() []byte {
	data := make([]byte, 200000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestG722IsFFmpegs(t *testing.T) {
	t.Parallel()
	streams := map[string][]byte{"random bytes": randomBytes()}
	for name, pcm := range signals() {
		streams[name] = ffmpeg(t, littleEndian(pcm), "-f s16le -ar 16000", "-f g722")
		if !bytes.Equal(slices.Concat(encodeAll(G722, pcm)...), streams[name]) {
			t.Errorf("%s encodes to other bytes", name)
		}
	}
	for name, stream := range streams {
		if !bytes.Equal(littleEndian(must(G722.NewDecoder().Decode(nil, stream))), ffmpeg(t, stream, "-f g722", "-f s16le")) {
			t.Errorf("%s decodes to other samples", name)
		}
	}
}

func TestG711IsFFmpegs(t *testing.T) {
	t.Parallel()
	for format, c := range map[string]*Codec{"mulaw": PCMU, "alaw": PCMA} {
		for name, stream := range map[string][]byte{"random bytes": randomBytes(), "speech": slices.Concat(encodeAll(c, speech)...)} {
			decoder := c.NewDecoder().(*g711Coder)
			must(decoder.Decode(nil, stream))
			if !bytes.Equal(littleEndian(decoder.narrow), ffmpeg(t, stream, "-f "+format+" -ar 8000", "-f s16le")) {
				t.Errorf("%s: %s decodes to other samples", c.Name, name)
			}
		}
	}
}

// Encoders may round differently, but no sample may be off by more than a step.
func TestG711EncodesEverySample(t *testing.T) {
	t.Parallel()
	for format, l := range map[string]law{"mulaw": muLaw, "alaw": aLaw} {
		var codes []byte
		for sample := math.MinInt16; sample <= math.MaxInt16; sample++ {
			codes = append(codes, l.compress(int16(sample)))
		}
		decoded := ffmpeg(t, codes, "-f "+format+" -ar 8000", "-f s16le")
		for i := range codes {
			want, got := float64(math.MinInt16+i), float64(int16(binary.LittleEndian.Uint16(decoded[2*i:])))
			if math.Abs(got-want) > 16+math.Abs(want)/16 {
				t.Fatalf("%s turns %v into %v", format, want, got)
			}
		}
	}
}

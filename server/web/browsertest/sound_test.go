//go:build browser

package browsertest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/audiofile"
)

const speechFile = "../../../internal/sample/sample.flac"

// A soundCard is a private PulseAudio with two channels: what is played into
// "mouth" is on the left and is the default microphone, and the default speaker
// is on the right.
type soundCard struct {
	t   *testing.T
	env []string
}

const pulseScript = `
load-module module-native-protocol-unix auth-anonymous=1 socket=%s
load-module module-null-sink sink_name=air rate=48000 channel_map=left,right norewinds=1
load-module module-remap-sink sink_name=mouth master=air master_channel_map=left channel_map=mono remix=no
load-module module-remap-sink sink_name=speaker master=air master_channel_map=right channel_map=mono remix=no
load-module module-remap-source source_name=microphone master=air.monitor master_channel_map=left channel_map=mono remix=no source_properties=device.description=Headset
load-module module-null-source source_name=spare description=Unplugged
set-default-sink speaker
set-default-source microphone
`

func newSoundCard(t *testing.T) *soundCard {
	t.Helper()
	home, err := os.MkdirTemp("", "klms") //nolint:usetesting // t.TempDir is too long for a socket's path
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	socket, script := filepath.Join(home, "socket"), filepath.Join(home, "script")
	require.NoError(t, os.WriteFile(script, fmt.Appendf(nil, pulseScript, socket), 0o600))
	card := &soundCard{t, []string{"HOME=" + home, "TMPDIR=" + home, "XDG_RUNTIME_DIR=" + home, "PULSE_SERVER=unix:" + socket}}
	start(t, card.env, "pulseaudio", "-n", "--file="+script, "--exit-idle-time=-1", "--disable-shm", "--realtime=no", "--high-priority=no")
	retry(t, func() error {
		_, err := os.Stat(socket)
		return err
	})
	return card
}

// speak says the speech file into the microphone over and over, until it is stopped.
func (c *soundCard) speak() *process {
	return start(c.t, c.env, "sh", "-c", `sox "$0" -t raw - repeat 99 | pacat --device=mouth --rate=16000 --channels=1`, speechFile)
}

// record returns what the speaker plays next.
func (c *soundCard) record(d time.Duration) recording {
	c.t.Helper()
	_, heard := c.recordBoth(d)
	return heard
}

func (c *soundCard) recordBoth(d time.Duration) (said, heard recording) {
	c.t.Helper()
	stereo := make([]int16, 2*int(d.Seconds()*codec.SampleRate))
	recorder := exec.Command("parec", "--device=air.monitor", "--rate=16000", "--channels=2", "--format=s16le", "--latency-msec=100")
	recorder.Env = append(os.Environ(), c.env...)
	output, err := recorder.StdoutPipe()
	require.NoError(c.t, err)
	require.NoError(c.t, recorder.Start())
	err = binary.Read(output, binary.LittleEndian, stereo)
	_ = recorder.Process.Kill()
	_ = recorder.Wait()
	require.NoError(c.t, err)
	for i := 0; i < len(stereo); i += 2 {
		said, heard = append(said, stereo[i]), append(heard, stereo[i+1])
	}
	return said, heard
}

// A recording is 16 kHz mono.
type recording []int16

func speech(t *testing.T) recording {
	t.Helper()
	pcm, err := audiofile.ReadAll(speechFile)
	require.NoError(t, err)
	return pcm
}

// level is in dB below full scale.
func (r recording) level() float64 {
	energy := 1e-3
	for _, s := range r {
		energy += float64(s) * float64(s)
	}
	return 10 * math.Log10(energy/float64(len(r))/(1<<30))
}

// highBand is the level at 4-7 kHz against the whole, in dB. It starts a little
// above 4 kHz, where the low band's own filter has ended.
func (r recording) highBand(t *testing.T) float64 {
	t.Helper()
	path := filepath.Join(t.TempDir(), "recording.wav")
	require.NoError(t, audiofile.WriteAll(path, r))
	raw, err := exec.Command("sox", "-D", path, "-t", "raw", "-L", "-", "sinc", "-t", "100", "4400-7000").Output()
	require.NoError(t, err)
	band := make(recording, len(raw)/2)
	require.NoError(t, binary.Read(bytes.NewReader(raw), binary.LittleEndian, []int16(band)))
	return band.level() - r.level()
}

// match finds the stretch of the looped original whose loudness rises and falls
// most like r's. The likeness is 1 for a copy, and 0 for silence.
func (r recording) match(original recording) (likeness float64, start time.Duration) {
	heard, said := r.loudness(), slices.Concat(original, original).loudness()
	for i := range len(original) / loudnessStep {
		if c := correlation(heard, said[i:]); c > likeness {
			likeness, start = c, time.Duration(i*loudnessStep)*time.Second/codec.SampleRate
		}
	}
	return likeness, start
}

const (
	loudnessWindow = 60 * codec.SampleRate / 1000
	loudnessStep   = 5 * codec.SampleRate / 1000
)

func (r recording) loudness() (amplitudes []float64) {
	for ; len(r) >= loudnessWindow; r = r[loudnessStep:] {
		amplitudes = append(amplitudes, math.Pow(10, r[:loudnessWindow].level()/20))
	}
	return amplitudes
}

func correlation(x, y []float64) float64 {
	var sumX, sumY, xx, yy, xy float64
	for i := range x {
		sumX, sumY = sumX+x[i], sumY+y[i]
		xx, yy, xy = xx+x[i]*x[i], yy+y[i]*y[i], xy+x[i]*y[i]
	}
	n := float64(len(x))
	return (n*xy - sumX*sumY) / math.Sqrt(max((n*xx-sumX*sumX)*(n*yy-sumY*sumY), 1e-12))
}

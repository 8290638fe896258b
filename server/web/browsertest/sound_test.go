//go:build browser

package browsertest

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/codec"
)

const (
	speechFile = "../../../internal/sample/sample.flac"
	listenTime = 2500 * time.Millisecond
)

// A soundCard is a private PulseAudio with two channels: what is played into
// "mouth" is on the left and is the default microphone, and the default speaker
// is on the right.
type soundCard struct {
	t   testing.TB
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

func newSoundCard(t testing.TB) *soundCard {
	t.Helper()
	home, err := os.MkdirTemp("", "klms") //nolint:usetesting // t.TempDir is too long for a socket's path
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	socket, script := filepath.Join(home, "socket"), filepath.Join(home, "script")
	require.NoError(t, os.WriteFile(script, fmt.Appendf(nil, pulseScript, socket), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(home, ".asoundrc"), []byte("pcm.!default { type pulse }"), 0o600))
	card := &soundCard{t, []string{"HOME=" + home, "TMPDIR=" + home, "XDG_RUNTIME_DIR=" + home, "PULSE_SERVER=unix:" + socket}}
	start(t, card.env, "pulseaudio", "-n", "--file="+script, "--exit-idle-time=-1", "--log-level=error", "--disable-shm", "--realtime=no")
	retry(t, func() error {
		_, err := os.Stat(socket)
		return err
	})
	return card
}

// speak says the speech file into the microphone over and over, until it is stopped.
// It returns once the speech is under way.
func (c *soundCard) speak() *process {
	defer time.Sleep(500 * time.Millisecond)
	return start(c.t, c.env, "sh", "-c", `sox "$0" -t raw - repeat 99 | pacat --latency-msec=300 --device=mouth --rate=16000 --channels=1`, speechFile)
}

// record returns what the speaker plays next.
func (c *soundCard) record(d time.Duration) recording {
	c.t.Helper()
	return c.recordDuring(d, func() {})
}

// recordDuring also acts, once the recording has begun.
func (c *soundCard) recordDuring(d time.Duration, act func()) recording {
	c.t.Helper()
	_, heard := c.recordBoth(d, act)
	return heard
}

func (c *soundCard) recordBoth(d time.Duration, act func()) (said, heard recording) {
	c.t.Helper()
	stereo := make([]int16, 2*int(d.Seconds()*codec.SampleRate))
	recorder := start(c.t, c.env, "parec", "--device=air.monitor", "--rate=16000", "--channels=2", "--format=s16le", "--latency-msec=100")
	defer recorder.stop()
	awaitBytes := func(n int) {
		retry(c.t, func() error {
			if len(recorder.output()) < n {
				return errors.New("PulseAudio records nothing")
			}
			return nil
		})
	}
	awaitBytes(1)
	act()
	awaitBytes(2 * len(stereo))
	require.NoError(c.t, binary.Read(strings.NewReader(recorder.output()), binary.LittleEndian, stereo))
	for i := 0; i < len(stereo); i += 2 {
		said, heard = append(said, stereo[i]), append(heard, stereo[i+1])
	}
	return said, heard
}

// hearsSpeech returns a recording of the speaker that follows the speech file.
// A busy machine can starve a browser's audio, so a spoiled one is made again.
func (c *soundCard) hearsSpeech() (heard recording) {
	c.t.Helper()
	retry(c.t, func() error {
		heard = c.record(listenTime)
		return heard.isSpeech(c.t)
	})
	return heard
}

// hearsThemselves waits for the speaker to repeat what the microphone gets, and returns how much later.
func (c *soundCard) hearsThemselves() (delay time.Duration) {
	c.t.Helper()
	retry(c.t, func() error {
		said, heard := c.recordBoth(listenTime+time.Second, func() {})
		likeness, start := heard[codec.SampleRate:].match(said)
		if delay = time.Second - start; likeness < 0.8 || delay <= 0 || heard.level() < -40 {
			return fmt.Errorf("the speaker does not follow the microphone: a likeness of %.2f", likeness)
		}
		return nil
	})
	return delay
}

func (c *soundCard) hearsSilence() {
	c.t.Helper()
	retry(c.t, func() error { return c.record(time.Second).isSilence() }) // longer than any pause of the speech
}

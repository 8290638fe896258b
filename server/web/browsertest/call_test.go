//go:build browser

package browsertest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/server"
)

var (
	chromiumAllowing = chromium("--use-fake-ui-for-media-stream")
	firefoxAllowing  = firefox(1)
	allLayers        = fmt.Sprintf("%d of %[1]d", codec.MaxLayers)
	coreLayer        = fmt.Sprintf("%d of %d", codec.CoreLayers, codec.MaxLayers)
)

func TestChromiumHearsFirefox(t *testing.T) { testCall(t, firefoxAllowing, chromiumAllowing) }
func TestFirefoxHearsChromium(t *testing.T) { testCall(t, chromiumAllowing, firefoxAllowing) }

func testCall(t *testing.T, talkerBrowser, listenerBrowser launcher) {
	room := serve(t, server.Config{})
	talker := visit(t, talkerBrowser, room.link).join("Ada")
	listener := visit(t, listenerBrowser, room.link).join("Bo")
	talker.speak()

	listener.await("#people .speaking", "Ada")
	var whole, wholeRate float64
	retry(t, func() error { // a starved browser looks like a full link, and loses layers for a while
		listener.await("#layers", allLayers)
		listener.await("#high-band", "received")
		whole = listener.hearsSpeech().highBand(t)
		if wholeRate = listener.mean("#figure-rate", 3*time.Second); wholeRate < 35 {
			return fmt.Errorf("with no limit the rate is only %.1f kbit/s", wholeRate)
		}
		return nil
	})

	listener.press("#rate", keyHome)
	listener.await("#high-band", "estimated")
	estimated := listener.hearsSpeech().highBand(t)
	coreRate := listener.mean("#figure-rate", 3*time.Second)
	listener.await("#layers", coreLayer)

	listener.click("#abwe")
	listener.await("#high-band", "off")
	without := listener.hearsSpeech().highBand(t)

	t.Logf("received: %.1f kbit/s with all layers, %.1f with the core", wholeRate, coreRate)
	t.Logf("4-7 kHz against the whole: %.1f dB in the file, %.1f received, %.1f estimated, %.1f with ABWE off",
		speech(t).highBand(t), whole, estimated, without)
	assert.Less(t, coreRate, 17.0)
	assert.InDelta(t, speech(t).highBand(t), whole, 6)
	assert.Greater(t, estimated, whole-15)
	assert.Less(t, without, whole-30)

	// The server negotiates nothing but KLMS, and rejects a payload that is not.
	stats := room.Stats()
	t.Logf("the server counted %+v", stats)
	assert.Greater(t, int(stats.PacketsIn), 500)
	assert.Greater(t, int(stats.PacketsOut), 500)
	assert.Zero(t, stats.PacketsRejected)

	talker.press("#mute", "m")
	listener.await("#people", "Microphone off")
	listener.hearsSilence()
	talker.click("#leave")
	listener.await("#head-count", "1")
	assert.Empty(t, append(talker.errors, listener.errors...))
}

func inEachBrowser(t *testing.T, test func(*testing.T, launcher)) {
	t.Run("Chromium", func(t *testing.T) { test(t, chromiumAllowing) })
	t.Run("Firefox", func(t *testing.T) { test(t, firefoxAllowing) })
}

func TestAlone(t *testing.T) {
	inEachBrowser(t, func(t *testing.T, browser launcher) {
		p := visit(t, browser, serve(t, server.Config{}).link).join("Ada")

		mouth := p.speak()
		p.await("#people .speaking", "Ada")
		p.hearsSilence()
		p.click("#echo")
		p.await("#layers", allLayers)
		p.hearsThemselves()
		p.click("#echo")
		mouth.stop()

		long := filepath.Join(t.TempDir(), "long.wav")
		run(t, "sox", speechFile, "-r", "44100", "-c", "2", long, "repeat", "7")
		p.chooseFile(long)
		p.await("#playing", "long.wav")
		p.hearsSpeech()
		p.click("#backward")
		p.hearsSpeech()
		p.click("#stop-playing")
		p.hearsSilence()

		p.click("#play-sample")
		p.await("#layers", allLayers)
		assert.Greater(t, p.record(2*time.Second).level(), -40.0)

		notAudio := filepath.Join(t.TempDir(), "notes.wav")
		require.NoError(t, os.WriteFile(notAudio, []byte("not audio"), 0o600))
		p.chooseFile(notAudio)
		p.await("#problem", "cannot read notes.wav")
	})
}

//go:build browser

package browsertest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/client"
	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/server"
)

var (
	allLayers = fmt.Sprintf("%d of %[1]d", codec.MaxLayers)
	coreLayer = fmt.Sprintf("%d of %d", codec.CoreLayers, codec.MaxLayers)
)

func TestChromiumAndFirefoxHearEachOther(t *testing.T) {
	room := serve(t, server.Config{})
	ada := visit(t, firefoxAllowing, lobby).join("Ada")
	bo := visit(t, chromiumAllowing, lobby).join("Bo")
	assert.Equal(t, []string{"KLMS", "KLMS"}, []string{ada.text("#codec"), bo.text("#codec")})

	ada.speak()
	bo.await("#people .speaking", "Ada")
	bo.hearsEachCut("Chromium")
	ada.press("#mute", "m")
	bo.await("#people", "Microphone off")
	bo.hearsSilence()

	bo.speak()
	ada.hearsEachCut("Firefox")

	// Only KLMS packets are counted, and any other payload on a KLMS leg is rejected.
	stats := room.Stats()
	assert.Greater(t, int(stats.PacketsIn), 500)
	assert.Greater(t, int(stats.PacketsOut), 500)
	assert.Zero(t, stats.PacketsRejected)

	ada.click("#leave")
	bo.await("#head-count", "1")
	assert.Empty(t, append(ada.errors, bo.errors...))
}

// hearsEachCut listens to all layers, to the core, and to the core without ABWE.
func (p *person) hearsEachCut(browser string) {
	t := p.t
	var whole, wholeRate float64
	retry(t, func() error { // a starved browser looks like a full link, and loses layers for a while
		p.await("#layers", allLayers)
		p.await("#high-band", "received")
		whole = p.hearsSpeech().highBandChange(t)
		if wholeRate = p.mean("#figure-rate", time.Second); wholeRate < 35 {
			return fmt.Errorf("with no limit the rate is only %.1f kbit/s", wholeRate)
		}
		return nil
	})

	p.press("#rate", keyHome)
	p.await("#high-band", "estimated")
	estimated := p.hearsSpeech().highBandChange(t)
	p.await("#layers", coreLayer)
	coreRate := p.mean("#figure-rate", time.Second)

	p.click("#abwe")
	p.await("#high-band", "off")
	without := p.hearsSpeech().highBandChange(t)

	t.Logf("%s received %.1f kbit/s with all layers, and %.1f with the core", browser, wholeRate, coreRate)
	t.Logf("4-7 kHz against the file's: %+.1f dB received, %+.1f estimated, %+.1f with ABWE off", whole, estimated, without)
	assert.Less(t, coreRate, wholeRate/2)
	assert.InDelta(t, 0, whole, 6)
	assert.Greater(t, estimated, -15.0)
	assert.Less(t, without, -25.0)
}

func TestAloneInChromium(t *testing.T) { testAlone(t, chromiumAllowing) }
func TestAloneInFirefox(t *testing.T)  { testAlone(t, firefoxAllowing) }

func testAlone(t *testing.T, browser launcher) {
	serve(t, server.Config{})
	p := visit(t, browser, lobby).join("Ada")

	mouth := p.speak()
	p.await("#people .speaking", "Ada")
	p.hearsSilence()
	p.click("#echo")
	p.await("#high-band", "received")
	p.browser.freeze(t, 4*time.Second) // as closing a laptop does
	p.hearsThemselves()

	p.await("#microphone", "Unplugged")
	p.press("#microphone", "U")
	p.hearsSilence()
	p.press("#microphone", "H")
	p.await("#people", "Speaking")
	p.click("#echo")
	mouth.stop()

	long := filepath.Join(t.TempDir(), "long.wav")
	run(t, "sox", speechFile, "-r", "44100", "-c", "2", long, "repeat", "9")
	p.click("#backward")
	p.chooseFile(long)
	p.await("#playing", "long.wav")
	witness := addListener(t, lobby, "Bo")
	retry(t, func() error {
		if !slices.ContainsFunc(witness.Stats().Talkers, func(t client.TalkerStats) bool { return t.Backward }) {
			return errors.New("no frame came in the backward mode")
		}
		return nil
	})
	p.hearsSpeech()
	p.click("#stop-playing")
	p.hearsSilence()

	p.click("#backward")
	p.click("#play-sample")
	p.await("#high-band", "received")
	assert.Greater(t, p.record(time.Second).level(), -40.0)

	notAudio := filepath.Join(t.TempDir(), "notes.wav")
	require.NoError(t, os.WriteFile(notAudio, []byte("not audio"), 0o600))
	p.chooseFile(notAudio)
	p.await("#problem", "cannot read notes.wav")
}

func TestEchoIsCancelledInChromium(t *testing.T) { testEchoIsCancelled(t, chromiumAllowing) }
func TestEchoIsCancelledInFirefox(t *testing.T)  { testEchoIsCancelled(t, firefoxAllowing) }

// testEchoIsCancelled lets the microphone hear the speaker, whose audio the browser did not decode itself.
func testEchoIsCancelled(t *testing.T, browser launcher) {
	serve(t, server.Config{})
	p := visit(t, browser, lobby).join("Ada")
	start(t, p.env, "pactl", "load-module", "module-loopback", "source=speaker.monitor", "sink=mouth", "latency_msec=40", "adjust_time=0")
	far := newSoundCard(t)
	klms(t, far.env, "call "+lobby, "Joined")
	far.speak()
	retry(t, func() error {
		said, _ := p.recordBoth(listenTime, func() {})
		return said.isSpeech(t)
	})
	retry(t, func() error {
		said, heard := far.recordBoth(listenTime, func() {})
		t.Logf("the echo is %.0f dB below the speech", said.level()-heard.level())
		if heard.level() > said.level()-20 {
			return errors.New("the far end hears itself")
		}
		return nil
	})
}

//go:build browser

package browsertest

import (
	"errors"
	"fmt"
	"math"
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
	bo := sitDown(t, chromiumAllowing)
	bo.beforeEachPage(`globalThis.RTCPeerConnection = class extends RTCPeerConnection { constructor(...args) { super(...args); globalThis.peer = this; } };`)
	bo.open(lobby).join("Bo")
	assert.Equal(t, "audio/L16", bo.evaluate("html", "peer.getSenders()[0].getParameters().codecs[0].mimeType").Value, "the cheaper carrier")
	assert.Equal(t, true, bo.evaluate("html", "crossOriginIsolated").Value, "the threads may share memory")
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
	p.await("#layers", allLayers)
	p.await("#high-band", "received")
	whole, wholeRate := p.hearsHighBand(-6, 6), p.mean("#figure-rate", time.Second)

	p.press("#rate", keyHome)
	p.await("#high-band", "estimated")
	estimated := p.hearsHighBand(-15, 6)
	p.await("#layers", coreLayer)
	coreRate := p.mean("#figure-rate", time.Second)

	p.click("#abwe")
	p.await("#high-band", "off")
	without := p.hearsHighBand(math.Inf(-1), -28)

	t.Logf("%s received %.1f kbit/s with all layers, and %.1f with the core", browser, wholeRate, coreRate)
	t.Logf("4-7 kHz against the file's: %+.1f dB received, %+.1f estimated, %+.1f with ABWE off", whole, estimated, without)
	assert.Less(t, coreRate, min(wholeRate, 20), "a second of speech can take more than the core's mean")
}

// hearsHighBand waits for speech whose 4-7 kHz band is within some dB of the file's. A starved browser's clicks would fill that band.
func (p *person) hearsHighBand(least, most float64) (change float64) {
	p.t.Helper()
	retry(p.t, func() error {
		if change = p.hearsSpeech().highBandChange(p.t); change < least || change > most {
			return fmt.Errorf("the high band is at %+.1f dB, want %+.0f to %+.0f", change, least, most)
		}
		return nil
	})
	return change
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
	time.Sleep(time.Second) // or the menu takes the two keys for one word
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
	p.hearsTheSample()

	notAudio := filepath.Join(t.TempDir(), "notes.wav")
	require.NoError(t, os.WriteFile(notAudio, []byte("not audio"), 0o600))
	p.chooseFile(notAudio)
	p.await("#problem", "cannot read notes.wav")

	p.open(lobby).join("Ada").cancelsEcho()
}

// cancelsEcho lets the microphone hear the speaker, whose audio the browser did not decode itself.
func (p *person) cancelsEcho() {
	t := p.t
	start(t, p.env, "pactl", "load-module", "module-loopback", "source=speaker.monitor", "sink=mouth", "latency_msec=80", "adjust_time=0")
	far := newSoundCard(t)
	klms(t, far.env, "call "+lobby, "Joined")
	far.speak()
	retry(t, func() error {
		var leaked recording
		said, heard := far.recordBoth(listenTime, func() { leaked, _ = p.recordBoth(listenTime, func() {}) })
		if leaked.level() < said.level()-10 || heard.level() > leaked.level()-20 {
			return fmt.Errorf("the microphone gets %.0f dBFS of echo, and the far end %.0f", leaked.level(), heard.level())
		}
		t.Logf("the echo is %.0f dB quieter at the far end than at the microphone", leaked.level()-heard.level())
		return nil
	})
}

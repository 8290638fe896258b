//go:build browser

package browsertest

import (
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/server"
)

func TestRefusedMicrophoneLeavesListening(t *testing.T) {
	for name, browser := range map[string]launcher{"Chromium": chromium("--deny-permission-prompts"), "Firefox": firefox(2)} {
		t.Run(name, func(t *testing.T) {
			room := serve(t, server.Config{})
			p := visit(t, browser, room.link)
			p.click("#join")
			p.await("#problem", "The microphone is blocked")
			p.screenshot("refused-" + name)

			room.addTalker(t, "Bo")
			p.click("#join-listening")
			p.await("#people", "You · Microphone off")
			assert.Empty(t, p.text("#problem"))
			p.hearsSpeech()

			require.NoError(t, room.Close())
			p.await("#problem", "connection to the server was lost")
			p.await("#lobby", "Join the call")
		})
	}
}

func TestFailedConnectionNamesTheAddress(t *testing.T) {
	room := serve(t, server.Config{MediaPort: 50000, Advertise: []netip.Addr{netip.MustParseAddr(unansweredAddress)}})
	p := visit(t, chromiumAllowing, room.link)
	p.click("#join")
	p.await("#problem", "UDP to "+unansweredAddress+" port 50000")
	p.await("#lobby", "Join the call")
}

func TestPeople(t *testing.T) {
	const hostile = `<img src=x onerror=alert(1)>"'&amp;`
	room := serve(t, server.Config{})
	p := visit(t, chromiumAllowing, room.link).join("Ada")
	room.addTalker(t, hostile)
	const row = "#people li:last-child "

	p.await(row+".name", hostile)
	assert.Equal(t, true, p.evaluate("main img", "it === null").Value)
	assert.Equal(t, "Pin "+hostile, p.evaluate(row+".pin", "it.ariaLabel").Value)

	p.hearsSpeech()
	p.press(row+".silence", keyEnter)
	p.await(row, "Muted for you")
	p.hearsSilence()
	p.press(row+".pin", keyEnter)
	p.hearsSpeech()
	assert.Equal(t, "true", p.evaluate(row+".pin", "it.ariaPressed").Value)

	p.click("#leave")
	p.click("#join")
	p.await("#head-count", "2")
	p.hearsSpeech()
	assert.Empty(t, p.errors)
}

func TestMicrophoneChoice(t *testing.T) {
	inEachBrowser(t, func(t *testing.T, browser launcher) {
		p := visit(t, browser, serve(t, server.Config{}).link).join("Ada")
		p.speak()
		p.await("#people", "Speaking")
		p.await("#microphone", "Unplugged")
		p.press("#microphone", "U")
		p.await("#people", "Listening")
		p.click("#echo")
		p.hearsSilence()
		p.press("#microphone", "H")
		p.await("#people", "Speaking")
	})
}

func TestLayout(t *testing.T) {
	for scheme, flag := range map[string]string{"dark": "0", "light": "1"} {
		t.Run(scheme, func(t *testing.T) {
			room := serve(t, server.Config{})
			p := visit(t, chromium("--use-fake-ui-for-media-stream", "--blink-settings=preferredColorScheme="+flag), room.link)
			check := func(view string) {
				for name, width := range map[string]int{"wide": 1200, "phone": 320} {
					p.resize(width, 800)
					assert.Equal(t, true, p.evaluate("html", "it.scrollWidth <= it.clientWidth").Value, "the %s overflows at %d px", view, width)
					p.screenshot(view + "-" + name + "-" + scheme)
				}
				p.resize(1200, 800)
			}
			check("lobby")

			p.join("Ada")
			room.addTalker(t, "Bo")
			p.await("#people .speaking", "Bo")
			p.pose(scheme)
			room.addTalker(t, strings.Repeat("W", 64))
			p.await("#head-count", "3")
			check("call")
			assert.Empty(t, p.evaluate("body", unnamedControls).Value)
		})
	}
}

// pose takes the picture for the documentation: half of it with every layer, and half with the core.
func (p *person) pose(scheme string) {
	if os.Getenv(screenshotsVariable) == "" {
		return
	}
	time.Sleep(5 * time.Second)
	p.press("#rate", keyHome)
	time.Sleep(3500 * time.Millisecond)
	p.evaluate("#rate", "it.blur()")
	p.await("#high-band", "estimated")
	p.screenshot("page-" + scheme)
	p.press("#rate", keyEnd)
}

// unnamedControls lists what a screen reader could not name.
const unnamedControls = `[...it.querySelectorAll('button, input, select')]
	.filter(c => c.checkVisibility() && !(c.ariaLabel || c.labels[0]?.innerText || c.innerText))
	.map(c => c.outerHTML).join()`

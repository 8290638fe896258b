//go:build browser

package browsertest

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/klms-voice/klms/server"
)

func TestRefusedMicrophoneLeavesListening(t *testing.T) {
	serve(t, server.Config{})
	p := visit(t, chromium("--deny-permission-prompts"), lobby)
	p.click("#join")
	p.await("#problem", "The microphone is blocked")
	p.screenshot("refused")

	addTalker(t, lobby, "Bo")
	p.click("#join-listening")
	p.await("#people", "You · Microphone off")
	assert.Empty(t, p.text("#problem"))
	p.hearsSpeech()
}

func TestMicrophones(t *testing.T) {
	serve(t, server.Config{})
	p := sitDown(t, chromiumAllowing)
	p.beforeEachPage(`
		const open = navigator.mediaDevices?.getUserMedia.bind(navigator.mediaDevices);
		globalThis.opened = [];
		if (open) navigator.mediaDevices.getUserMedia = (wish) => { opened.push(open(wish)); return opened.at(-1); };`)
	p.open(lobby).join("Ada")

	// PulseAudio moves a recording to another source, so the test ends the track itself.
	p.evaluate("html", "opened[0].then((stream) => stream.getTracks()[0].dispatchEvent(new Event('ended')))")
	p.await("#problem", "Your microphone was disconnected")
	p.await("#people", "You · Microphone off")
	p.click("#mute")
	p.speak()
	p.await("#people", "You · Speaking")

	// An arrow key held on the menu chooses faster than microphones open.
	p.evaluate("#microphone", "[0, 1].forEach(() => it.dispatchEvent(new Event('change'))) ?? Promise.all(opened)")
	p.click("#leave")
	p.await("#lobby", "Join the call")
	assert.Equal(t, "false,false,false,false", p.evaluate("html", "Promise.all(opened).then((streams) => streams.map(({ active }) => active).join())").Value)
}

func TestPeople(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)>"'&amp;`
	serve(t, server.Config{})
	p := visit(t, chromiumAllowing, lobby).join("Ada")
	addTalker(t, lobby, markup)
	const row = "#people li:last-child "

	p.await(row+".name", markup)
	assert.Equal(t, true, p.evaluate("main img", "it === null").Value)
	assert.Equal(t, "Pin "+markup, p.evaluate(row+".pin", "it.ariaLabel").Value)

	p.await("#high-band", "received")
	p.press(row+".mute", keyEnter)
	p.await(row, "Muted for you")
	p.hearsSilence()
	p.press(row+".pin", keyEnter)
	p.await("#high-band", "received")
	assert.Equal(t, "true", p.evaluate(row+".pin", "it.ariaPressed").Value)

	p.click("#leave")
	p.click("#join")
	p.await("#head-count", "2")
	p.hearsSpeech()

	var reached []string
	p.evaluate("#room-link", "it.focus()")
	for !strings.HasSuffix(strings.Join(reached, " "), "cap") && len(reached) < 30 {
		p.press(":focus", keyTab)
		reached = append(reached, p.evaluate(":focus", "it.id || it.classList[0]").Value.(string))
	}
	assert.Equal(t, "copy-link pin mute more microphone mute leave echo play-sample choose-file backward rate abwe loss cap",
		strings.Join(reached, " "), "the Tab key's way through the page")
	assert.Empty(t, p.errors)
}

func TestLayout(t *testing.T) {
	serve(t, server.Config{})
	for scheme, flag := range map[string]string{"dark": "0", "light": "1"} {
		t.Run(scheme, func(t *testing.T) {
			p := visit(t, chromium("--use-fake-ui-for-media-stream", "--blink-settings=preferredColorScheme="+flag), lobby)
			check := func(view string) {
				for name, width := range map[string]int{"wide": 1200, "phone": 320} {
					p.resize(width, 800)
					assert.Equal(t, true, p.evaluate("html", "it.scrollWidth <= it.clientWidth").Value, "the %s overflows at %d px", view, width)
					p.screenshot(view + "-" + name + "-" + scheme)
				}
				assert.Empty(t, p.evaluate("body", unnamedControls).Value)
			}
			check("lobby")

			p.join("Ada")
			addTalker(t, lobby, "Bo")
			p.pose(scheme)
			addTalker(t, lobby, strings.Repeat("W", 64))
			p.await("#head-count", "3")
			p.click("#people li:last-child .more")
			check("call")
		})
	}
}

// pose takes the picture for the documentation: half of it with every layer, and half with the core.
func (p *person) pose(scheme string) {
	if os.Getenv(screenshotsVariable) == "" {
		return
	}
	for _, name := range []string{"Chidi", "Dana"} {
		defer addListener(p.t, lobby, name).Close()
	}
	p.resize(1200, 800)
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

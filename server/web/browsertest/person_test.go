//go:build browser

package browsertest

import (
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/client"
	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/sample"
	"github.com/klms-voice/klms/server"
	"github.com/klms-voice/klms/server/web"
)

// WebDriver's codes for keys.
const (
	keyEnter = "\uE007"
	keyEnd   = "\uE010"
	keyHome  = "\uE011"
	keyRight = "\uE014"
)

type room struct {
	*server.Server
	link string
}

func serve(t *testing.T, config server.Config) room {
	t.Helper()
	config.Page = web.Handler()
	s, err := server.New(config)
	require.NoError(t, err)
	front := httptest.NewServer(s)
	t.Cleanup(func() {
		_ = s.Close()
		front.Close()
	})
	return room{s, strings.Replace(front.URL, "127.0.0.1", "localhost", 1) + "/r/lobby"}
}

// addTalker has a Go client say the speech file over and over.
func (r room) addTalker(t *testing.T, name string) {
	t.Helper()
	talker, err := client.Dial(t.Context(), r.link, client.Options{Name: name})
	require.NoError(t, err)
	t.Cleanup(talker.Close)
	voice := sample.NewLoop(speech(t), 0)
	go func() { _ = talker.Play(t.Context(), voice) }() // it ends with the call
}

// A person uses the page by mouse and keyboard, and has a sound card to themselves.
type person struct {
	*driver
	*soundCard
	t   *testing.T
	tab string
}

func visit(t *testing.T, launch launcher, link string) *person {
	t.Helper()
	card := newSoundCard(t)
	p := &person{driver: launch(t, card.env), soundCard: card, t: t}
	var tree struct{ Contexts []struct{ Context string } }
	p.send("browsingContext.getTree", object{}, &tree)
	p.tab = tree.Contexts[0].Context
	p.send("session.subscribe", object{"events": []string{"log.entryAdded"}}, nil)
	p.resize(1200, 860)
	p.send("browsingContext.navigate", object{"context": p.tab, "url": link, "wait": "complete"}, nil)
	return p
}

func (p *person) join(name string) *person {
	p.t.Helper()
	p.press("#name", name+keyEnter)
	p.await("#people", "You")
	return p
}

type remoteValue struct{ Value, SharedID any }

// evaluate runs an expression in which `it` is the selected element.
func (p *person) evaluate(selector, expression string) remoteValue {
	p.t.Helper()
	var reply struct {
		Result           remoteValue
		ExceptionDetails struct{ Text string }
	}
	p.send("script.evaluate", object{
		"expression": fmt.Sprintf("(it => %s)(document.querySelector(%q))", expression, selector),
		"target":     object{"context": p.tab}, "awaitPromise": true,
	}, &reply)
	require.Empty(p.t, reply.ExceptionDetails.Text, "%s on %s", expression, selector)
	return reply.Result
}

// text is empty for an element that is not shown.
func (p *person) text(selector string) string {
	p.t.Helper()
	return p.evaluate(selector, "it?.checkVisibility() ? it.innerText || it.textContent : ''").Value.(string)
}

func (p *person) number(selector string) float64 {
	p.t.Helper()
	n, err := strconv.ParseFloat(strings.Fields(p.text(selector))[0], 64)
	require.NoError(p.t, err)
	return n
}

// mean is what a figure reads on average over a while.
func (p *person) mean(selector string, d time.Duration) float64 {
	p.t.Helper()
	var sum, readings float64
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(200 * time.Millisecond) {
		sum, readings = sum+p.number(selector), readings+1
	}
	return sum / readings
}

func (p *person) await(selector, want string) {
	p.t.Helper()
	retry(p.t, func() error {
		if got := p.text(selector); !strings.Contains(got, want) {
			return fmt.Errorf("%s shows %q, want %q; problem %q; console %q", selector, got, want, p.text("#problem"), p.errors)
		}
		return nil
	})
}

func (p *person) click(selector string) {
	p.t.Helper()
	element := p.evaluate(selector, "(it.scrollIntoView({block: 'center'}), it)")
	p.act("pointer", []object{
		{"type": "pointerMove", "x": 0, "y": 0, "origin": object{"type": "element", "element": object{"sharedId": element.SharedID}}},
		{"type": "pointerDown", "button": 0},
		{"type": "pointerUp", "button": 0},
	})
}

// press focuses an element and types keys.
func (p *person) press(selector, keys string) {
	p.t.Helper()
	p.evaluate(selector, "it.focus()")
	var actions []object
	for _, key := range keys {
		actions = append(actions, object{"type": "keyDown", "value": string(key)}, object{"type": "keyUp", "value": string(key)})
	}
	p.act("key", actions)
}

func (p *person) act(device string, actions []object) {
	p.t.Helper()
	p.send("input.performActions", object{"context": p.tab, "actions": []object{{"type": device, "id": device, "actions": actions}}}, nil)
}

func (p *person) chooseFile(path string) {
	p.t.Helper()
	path, err := filepath.Abs(path)
	require.NoError(p.t, err)
	input := object{"sharedId": p.evaluate("#file", "it").SharedID}
	p.send("input.setFiles", object{"context": p.tab, "element": input, "files": []string{path}}, nil)
}

func (p *person) resize(width, height int) {
	p.t.Helper()
	p.send("browsingContext.setViewport", object{"context": p.tab, "viewport": object{"width": width, "height": height}}, nil)
}

const screenshotsVariable = "KLMS_SCREENSHOTS"

// screenshot saves the page in the folder that the variable names, if it is set.
func (p *person) screenshot(name string) {
	p.t.Helper()
	folder := os.Getenv(screenshotsVariable)
	if folder == "" {
		return
	}
	var picture struct{ Data []byte }
	p.send("browsingContext.captureScreenshot", object{"context": p.tab, "origin": "document"}, &picture)
	require.NoError(p.t, os.WriteFile(filepath.Join(folder, name+".png"), picture.Data, 0o600))
}

// hearsSpeech returns a recording of the speaker that follows the speech file.
// A busy machine can starve a browser's audio, so a spoiled one is made again.
func (p *person) hearsSpeech() (heard recording) {
	p.t.Helper()
	said := speech(p.t)
	retry(p.t, func() error {
		heard = p.record(4 * time.Second)
		likeness, _ := heard.match(said)
		level := heard.level()
		assert.Less(p.t, level, -12.0, "far louder than what was said")
		p.t.Logf("recorded at %.0f dBFS, with a likeness of %.2f to the speech", level, likeness)
		if likeness < 0.85 || level < -40 {
			return fmt.Errorf("the speech was not heard; problem %q; console %q", p.text("#problem"), p.errors)
		}
		return nil
	})
	return heard
}

// hearsThemselves waits for the speaker to repeat what the microphone gets.
func (p *person) hearsThemselves() {
	p.t.Helper()
	retry(p.t, func() error {
		said, heard := p.recordBoth(4 * time.Second)
		likeness, start := heard[codec.SampleRate:].match(said)
		p.t.Logf("heard back after %v, with a likeness of %.2f", time.Second-start, likeness)
		if likeness < 0.8 || start >= time.Second || heard.level() < -40 {
			return errors.New("the speaker does not follow the microphone")
		}
		return nil
	})
}

func (p *person) hearsSilence() {
	p.t.Helper()
	retry(p.t, func() error {
		// Longer than any pause of the speech file.
		if level := p.record(1500 * time.Millisecond).level(); level > -55 {
			return fmt.Errorf("the speaker plays at %.0f dBFS, want silence", level)
		}
		return nil
	})
}

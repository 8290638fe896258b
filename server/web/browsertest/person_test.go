//go:build browser

package browsertest

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// WebDriver's codes for keys.
const (
	keyTab   = "\uE004"
	keyEnter = "\uE007"
	keyEnd   = "\uE010"
	keyHome  = "\uE011"
	keyRight = "\uE014"
)

// A person uses the page by mouse and keyboard, and has a sound card to themselves.
type person struct {
	*driver
	*soundCard
	t   testing.TB
	tab string
}

func visit(t testing.TB, launch launcher, link string) *person {
	t.Helper()
	return sitDown(t, launch).open(link)
}

// sitDown starts a browser. Its window is small, because drawing without a GPU is most of a browser's work.
func sitDown(t testing.TB, launch launcher) *person {
	t.Helper()
	card := newSoundCard(t)
	p := &person{driver: launch(t, card.env), soundCard: card, t: t}
	var tree struct{ Contexts []struct{ Context string } }
	p.send("browsingContext.getTree", object{}, &tree)
	p.tab = tree.Contexts[0].Context
	p.send("session.subscribe", object{"events": []string{"log.entryAdded"}}, nil)
	p.resize(400, 400)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the page shows %q, and the console %q", p.text("main"), p.errors)
		}
	})
	return p
}

func (p *person) open(link string) *person {
	p.t.Helper()
	for _, url := range []string{"about:blank", link} { // a change of fragment alone would load no page
		p.send("browsingContext.navigate", object{"context": p.tab, "url": url, "wait": "complete"}, nil)
	}
	return p
}

// beforeEachPage runs statements ahead of a page's own.
func (p *person) beforeEachPage(statements string) {
	p.t.Helper()
	p.send("script.addPreloadScript", object{"functionDeclaration": "() => {" + statements + "}"}, nil)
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
	for end := time.Now().Add(d); readings == 0 || time.Now().Before(end); time.Sleep(200 * time.Millisecond) {
		sum, readings = sum+p.number(selector), readings+1
	}
	return sum / readings
}

// await waits until an element shows some text, in which "1" is no part of "11".
func (p *person) await(selector, want string) {
	p.t.Helper()
	pattern := regexp.MustCompile(`(^|\D)` + regexp.QuoteMeta(want) + `(\D|$)`)
	retry(p.t, func() error {
		if got := p.text(selector); !pattern.MatchString(got) {
			return fmt.Errorf("%s shows %q, want %q; problem %q", selector, got, want, p.text("#problem"))
		}
		return nil
	})
}

// awaitAbove waits until a figure's mean over a while passes a floor, and returns it.
func (p *person) awaitAbove(selector string, floor float64, d time.Duration) (mean float64) {
	p.t.Helper()
	retry(p.t, func() error {
		if mean = p.mean(selector, d); mean <= floor {
			return fmt.Errorf("%s reads %.1f, want over %.0f", selector, mean, floor)
		}
		return nil
	})
	return mean
}

// hearsTheSample plays it to the server and back, and again if a busy machine spoils it.
func (p *person) hearsTheSample() {
	p.t.Helper()
	retry(p.t, func() error {
		p.click("#play-sample")
		time.Sleep(time.Second / 2) // for the round trip
		return p.record(listenTime).isSpeech(p.t)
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
	require.NoError(p.t, os.WriteFile(filepath.Join(folder, name+".png"), picture.Data, 0o644))
}

//go:build browser

package browsertest

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/client"
	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/sample"
	"github.com/klms-voice/klms/server"
	"github.com/klms-voice/klms/server/token"
)

// addHum joins with a Go client that never pauses, so that any silence is a gap in the call.
func addHum(t testing.TB, link string) {
	t.Helper()
	period := make([]int16, codec.SampleRate/200)
	for i := range period {
		period[i] = int16(8000 * math.Sin(2*math.Pi*float64(i)/float64(len(period))))
	}
	c, err := client.Dial(t.Context(), link, client.Options{Name: "Hum", NoDTX: true})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	go func() { _ = c.Play(t.Context(), sample.NewLoop(period, 0)) }()
}

// outlasts holds the gap that upset makes in a hum to a limit. A busy machine earns another try.
func (c *soundCard) outlasts(what string, limit time.Duration, upset func()) {
	c.t.Helper()
	retry(c.t, func() error {
		retry(c.t, func() error {
			if c.record(time.Second/2).longestGap() > 0 {
				return fmt.Errorf("the hum is not heard before %s", what)
			}
			return nil
		})
		heard := c.recordDuring(limit+2*time.Second, upset)
		gap := heard.longestGap()
		if c.t.Logf("%s left a gap of %v", what, gap); gap > limit || heard[len(heard)-codec.SampleRate/2:].isSilence() == nil {
			return fmt.Errorf("%s left a gap of over %v", what, limit)
		}
		return nil
	})
}

// In these tests both ends come back: the Go client that hums, and the page that hears it.

func TestRestartInChromium(t *testing.T) { testRestart(t, chromiumAllowing) }
func TestRestartInFirefox(t *testing.T)  { testRestart(t, firefoxAllowing) }

func testRestart(t *testing.T, browser launcher) {
	node := klms(t, nil, "serve", "/r/")
	addHum(t, lobby)
	p := visit(t, browser, lobby).join("Ada")
	p.press("#rate", keyHome)
	p.outlasts("a kill and restart", 5*time.Second, func() {
		node.stop()
		p.await("#reconnecting", "Reconnecting")
		node = klms(t, nil, "serve", "/r/")
	})
	p.await("#layers", coreLayer)
	p.await("#head-count", "2")
	require.Empty(t, p.text("#reconnecting"))

	p.speak()
	p.await("#people li:first-child", "Speaking")
}

func TestChangeOfNetwork(t *testing.T) {
	serve(t, server.Config{Secret: secret})
	addHum(t, invitation(t, plainBase, "", token.Talk))
	p := visit(t, chromiumAllowing, invitation(t, secureBase, "", token.Talk, token.Listen)).join("Ada")
	network := 0
	p.outlasts("a change of address", 5*time.Second, func() {
		network++
		run(t, "sh", "-ec", fmt.Sprintf(`
			ip address flush dev near
			ip address add 10.99.%d.1/24 dev near
			ip route replace default dev near
			ip route replace local %s dev lo table local src 10.99.%[1]d.1`, network, remoteAddress))
	})
	p.await("#head-count", "2")
}

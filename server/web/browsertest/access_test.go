//go:build browser

package browsertest

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/client"
	"github.com/klms-voice/klms/server"
	"github.com/klms-voice/klms/server/token"
)

func TestTokensAndModeration(t *testing.T) {
	room := serve(t, server.Config{Secret: secret})
	const watchedBase = "http://localhost:8081"
	front(t, ":8081", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.NotContains(t, r.RequestURI, "token")
		assert.Empty(t, r.Referer())
		room.ServeHTTP(w, r)
	})).Start()

	p := visit(t, chromiumAllowing, watchedBase+"/r/lobby")
	p.await("#problem", "needs a link with a token")
	p.open(invitation(t, watchedBase, "", token.Talk)+"x").await("#problem", "not valid here")
	p.screenshot("bad-token")

	bo := addTalker(t, invitation(t, localBase, "Bo", token.Talk, token.Listen, token.Moderate), "")
	p.open(invitation(t, watchedBase, "Ada", token.Talk, token.Listen)).join("Not Ada")
	p.await("#people li:first-child .name", "Ada")
	assert.NotContains(t, p.text("#people"), "Not Ada")
	assert.Equal(t, true, p.evaluate("#people li:last-child .more", "it.hidden").Value)
	require.NoError(t, bo.Silence(t.Context(), idOf(t, bo, "Ada"), true))
	p.await("#silenced", "A moderator has muted you")
	require.NoError(t, bo.Remove(t.Context(), idOf(t, bo, "Ada")))
	p.await("#problem", "removed")
	p.await("#lobby", "Join the call")

	p.open(invitation(t, watchedBase, "Cy", token.Listen, token.Moderate)).await("#rights-notice", "listen, but not talk")
	p.join("").await("#high-band", "received")
	assert.Empty(t, p.text("#mute"))
	p.click("#people li:last-child .more")
	p.click("#people li:last-child .silence")
	p.await("#people", "Muted for all")
	p.hearsSilence()
	p.screenshot("moderating")
	p.click("#people li:last-child .silence")
	p.await("#high-band", "received")
	p.click("#people li:last-child .remove")
	p.await("#head-count", "1")
	retry(t, func() error {
		if bo.Err() == nil {
			return errors.New("the call of the one removed goes on")
		}
		return nil
	})
}

func idOf(t testing.TB, c *client.Client, name string) (id uint16) {
	t.Helper()
	retry(t, func() error {
		for _, p := range c.Participants() {
			if id = p.ID; p.Name == name {
				return nil
			}
		}
		return fmt.Errorf("%s is not in the room", name)
	})
	return id
}

func TestFailedMediaNamesTheAddress(t *testing.T) {
	serve(t, server.Config{Secret: secret, MediaPort: 50000, Advertise: []netip.Addr{netip.MustParseAddr(unansweredAddress)}})
	p := visit(t, chromiumAllowing, invitation(t, secureBase, "", token.Listen))
	p.click("#join")
	p.await("#problem", unansweredAddress)
	p.screenshot("media-failed")
	assert.Regexp(t, "50000.*--advertise", p.text("#problem"))
	p.await("#lobby", "Join and listen")
}

// TestTURN lets nothing reach the media port but what comes from coturn's relay ports.
func TestTURN(t *testing.T) {
	start(t, nil, "turnserver", "-n", "--no-cli", "--no-tls", "--no-dtls", "--log-file=stdout", "--pidfile=", "--db="+t.TempDir()+"/db",
		"--listening-ip="+ownAddress, "--min-port=20000", "--max-port=20009",
		"--realm=klms", "--use-auth-secret", "--static-auth-secret=shared")
	retry(t, func() error {
		probe, err := net.Dial("tcp", ownAddress+":3478")
		if err != nil {
			return err
		}
		return probe.Close()
	})
	run(t, "nft", `table inet only { chain relayed { type filter hook input priority 0; th dport 50000 th sport != 20000-20009 drop; }; }`)
	serve(t, server.Config{
		Secret: secret, MediaPort: 50000, Advertise: []netip.Addr{netip.MustParseAddr(ownAddress)},
		TURN: []string{"turn:" + ownAddress + "?transport=tcp"}, TURNSecret: "shared",
	})
	p := visit(t, chromiumAllowing, invitation(t, secureBase, "", token.Talk, token.Listen)).join("Ada")
	p.hearsTheSample()
}

// TestTheDocumentedModule runs the documentation's sample on another site than the server's.
func TestTheDocumentedModule(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/browser.md")
	require.NoError(t, err)
	sample := regexp.MustCompile("(?s)```html\n(.*?)```").FindSubmatch(manual)[1]
	page := strings.NewReplacer(
		"https://voice.example.com/r/lobby#token=TOKEN", invitation(t, secureBase, "", token.Talk, token.Listen),
		"https://voice.example.com", secureBase,
	).Replace(string(sample))
	front(t, ":8081", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", fmt.Sprintf(
			"script-src %s 'unsafe-inline' 'wasm-unsafe-eval'; worker-src %[1]s blob:; connect-src %[1]s %s", secureBase, "wss"+secureBase[len("https"):]))
		fmt.Fprint(w, "<!doctype html>", page)
	})).Start()
	room := serve(t, server.Config{Secret: secret})

	p := visit(t, chromiumAllowing, "http://localhost:8081")
	p.click("button")
	p.await("output", "Ada")
	mouth := p.speak()
	bo := addListener(t, invitation(t, localBase, "", token.Listen), "Bo")
	p.await("output", "Ada, Bo")
	retry(t, func() error {
		if frames := bo.Stats().Received.Frames; frames < 50 || room.Stats().PacketsIn < 50 {
			return fmt.Errorf("only %d frames came in KLMS", frames)
		}
		return nil
	})
	mouth.stop()
	addTalker(t, invitation(t, localBase, "", token.Talk), "Cy")
	p.hearsSpeech() // this site shares no memory, so its packets go by message
	assert.Empty(t, p.errors)
}

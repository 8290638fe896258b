//go:build browser

package browsertest

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/server"
	"github.com/klms-voice/klms/server/token"
	"github.com/klms-voice/klms/server/web"
)

// TestOneRoomAtOnce has five kinds of client speak in turn, while all five are recorded.
func TestOneRoomAtOnce(t *testing.T) {
	pcmu, pcmuLeg := ffmpeg(t, "PCMU", 0, 5004, "-ar 8000 -c:a pcm_mulaw")
	g722, g722Leg := ffmpeg(t, "G722", 9, 5008, "-ar 16000 -c:a g722")
	serve(t, server.Config{RTPLegs: []server.RTPLeg{pcmuLeg, g722Leg}})
	desktop := newSoundCard(t)
	klms(t, desktop.env, "call "+lobby, "Joined")
	layered := visit(t, chromiumAllowing, lobby).join("Ada")
	plain := visit(t, chromiumAllowing, lobby+"?codec=opus").join("Bo")
	assert.Equal(t, []string{"KLMS", "Plain Opus"}, []string{layered.text("#codec"), plain.text("#codec")})
	plain.await("#head-count", "5")

	everyone := map[string]*soundCard{
		"Chromium on KLMS": layered.soundCard, "Chromium on Opus": plain.soundCard, "the Go client": desktop,
		"ffmpeg on PCMU": pcmu, "ffmpeg on G.722": g722,
	}
	for talker, card := range everyone {
		mouth := card.speak()
		retry(t, func() error { return hearOnly(t, talker, everyone) })
		mouth.stop()
		t.Logf("the other four heard %s, which did not hear itself", talker)
	}
}

// hearOnly records everyone at the same time.
func hearOnly(t *testing.T, talker string, everyone map[string]*soundCard) error {
	var recording sync.WaitGroup
	var mu sync.Mutex
	var problems error
	for name, card := range everyone {
		recording.Go(func() {
			heard := card.record(listenTime)
			err := heard.isSilence()
			if name != talker {
				err = heard.isSpeech(t)
			}
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				problems = errors.Join(problems, fmt.Errorf("%s, while %s spoke: %w", name, talker, err))
			}
		})
	}
	recording.Wait()
	return problems
}

// ffmpeg connects a new sound card to an RTP leg. It sends to port, and receives two above it.
func ffmpeg(t *testing.T, codec string, payloadType, port int, encoder string) (*soundCard, server.RTPLeg) {
	t.Helper()
	at := func(port int) netip.AddrPort {
		return netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), uint16(port))
	}
	leg := server.RTPLeg{Room: "lobby", Name: codec, Codec: codec, Listen: at(port), From: at(0), To: at(port + 2)}
	description := filepath.Join(t.TempDir(), "room.sdp")
	require.NoError(t, os.WriteFile(description, fmt.Appendf(nil, "v=0\nc=IN IP4 127.0.0.1\nm=audio %d RTP/AVP %d\n", port+2, payloadType), 0o600))
	card := newSoundCard(t)
	for _, line := range []string{
		fmt.Sprintf("-f pulse -channels 1 -fragment_size 1920 -i default %s -f rtp rtp://%s", encoder, leg.Listen),
		fmt.Sprintf("-listen_timeout -1 -protocol_whitelist file,udp,rtp -probesize 32 -i %s -f pulse -buffer_duration 200 room", description),
	} {
		start(t, card.env, "ffmpeg", strings.Fields("-nostdin -v error "+line)...)
	}
	return card, leg
}

func TestFallingBackToOpus(t *testing.T) {
	page := web.Handler()
	serve(t, server.Config{Secret: secret, Page: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Each host name stands for another kind of trouble.
		switch host, _, _ := strings.Cut(r.Host, "."); {
		case host == "blocked" && strings.HasSuffix(r.URL.Path, ".wasm"):
			http.NotFound(w, r)
		case host == "crashing" && strings.HasSuffix(r.URL.Path, "carrier.js"):
			w.Header().Set("Content-Type", "text/javascript")
			w.Header().Set("Cross-Origin-Embedder-Policy", "require-corp")
			fmt.Fprint(w, `setTimeout(() => { throw new Error('out of memory') }, 1500)`)
		default:
			page.ServeHTTP(w, r)
		}
	})})
	p := sitDown(t, chromiumAllowing)
	p.beforeEachPage(`if (location.hostname === 'old.localhost') delete globalThis.RTCRtpScriptTransform`)
	addTalker(t, invitation(t, localBase, "", token.Talk), "Bo")

	for host, reason := range map[string]string{"old": "lacks RTCRtpScriptTransform", "blocked": "could not be loaded", "crashing": "out of memory"} {
		p.open(invitation(t, "http://"+host+".localhost:8080", "", token.Talk, token.Listen)).join("Ada")
		p.await("#fallback", reason)
		p.await("#codec", "Plain Opus")
		p.hearsSpeech()
		p.awaitAbove("#figure-rate", 0, 0)
		p.click("#play-sample")
		p.await("#people li:first-child", "Speaking")
	}
	p.screenshot("fallback")

	p.open(invitation(t, plainBase, "", token.Talk, token.Listen)).await("#rights-notice", "plain HTTP")
	p.screenshot("plain-http")
	p.join("Ada").await("#codec", "Plain Opus")
	p.hearsSpeech()
}

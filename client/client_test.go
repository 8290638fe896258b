package client_test

import (
	"errors"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/client"
	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/sample"
	"github.com/klms-voice/klms/internal/testsignal"
	"github.com/klms-voice/klms/server/token"
)

func TestACallOutlivesARestartWithItsSettings(t *testing.T) {
	s := newSite(t)
	bo, cy, ada := talk(s.dial("Bo")), talk(s.dial("Cy")), listen(s.dial("Ada"))
	require.NoError(t, ada.SetCap(t.Context(), 1))
	require.Error(t, ada.SetCap(t.Context(), math.NaN()), "it must not replace the cap")
	require.NoError(t, ada.Mute(t.Context(), idOf(t, ada, "Cy"), true))

	s.stop()
	eventually(t, "the interruption shows", func() bool { return ada.Stats().Interruption != nil })
	require.NoError(t, ada.SetEcho(t.Context(), true), "a wish needs no connection")
	s.start(secret)
	eventually(t, "all are back", func() bool { return min(ada.Stats().Reconnects, bo.Stats().Reconnects, cy.Stats().Reconnects) > 0 })
	talk(ada)

	coresOnly := 0
	eventually(t, "Ada hears the cores of Bo and herself, and not Cy", func() bool {
		var speaking []uint16
		for _, talker := range ada.Stats().Talkers {
			if talker.Speaking {
				speaking = append(speaking, talker.ID)
			}
			if talker.Layers > codec.CoreLayers || slices.Contains(speaking, cy.ID()) {
				coresOnly = 0
			}
		}
		if slices.Contains(speaking, bo.ID()) && slices.Contains(speaking, ada.ID()) {
			coresOnly++
		}
		return coresOnly > 100
	})
	assert.NoError(t, ada.Stats().Interruption)
	assert.Len(t, ada.Participants(), 3)
}

func TestADeadSocketIsNoticedAndLeavesNoGhost(t *testing.T) {
	s := newSite(t)
	address := s.front.Listener.Addr().String()
	cable := newCable(t, address)
	ada := dial(t, strings.Replace(s.link(token.Talk, token.Listen), address, cable.address, 1), client.Options{Name: "Ada"})
	bo := s.dial("Bo")
	before, _ := bo.Participant(idOf(t, bo, "Ada"))

	cable.pulls.Add(1)
	eventually(t, "Bo sees Ada once, under her new number", func() bool {
		now, _ := bo.Participant(ada.ID())
		return ada.Stats().Reconnects > 0 && now.Key == before.Key && len(bo.Participants()) == 2
	})
}

func assertEnds(t *testing.T, c *client.Client, code string) {
	t.Helper()
	eventually(t, "the call ends", func() bool { return c.Err() != nil })
	refusal, ok := errors.AsType[*client.RefusalError](c.Err())
	require.True(t, ok, c.Err())
	assert.Equal(t, code, refusal.Code)
}

func TestModeration(t *testing.T) {
	s := newSite(t)
	bo, ada := s.dial("Bo"), dial(t, s.link(token.Listen, token.Moderate), client.Options{})
	assert.Equal(t, []bool{false, true}, []bool{ada.May(token.Talk), ada.May(token.Moderate)})
	require.ErrorContains(t, bo.Remove(t.Context(), ada.ID()), "right to moderate")
	require.ErrorContains(t, bo.Pin(t.Context(), 99, true), "nobody in the room")

	require.NoError(t, ada.Silence(t.Context(), bo.ID(), true))
	eventually(t, "Bo knows", func() bool { self, _ := bo.Participant(bo.ID()); return self.Silenced })
	require.NoError(t, ada.Remove(t.Context(), bo.ID()))
	assertEnds(t, bo, "removed")
	assert.Zero(t, bo.Stats().Reconnects)
}

func TestReconnectingStopsWhenTheTokenIsRefused(t *testing.T) {
	s := newSite(t)
	ada := s.dial("Ada")
	s.stop()
	s.start([]byte(strings.ToUpper(string(secret))))
	assertEnds(t, ada, "unauthorized")
}

func TestATokenStaysOutOfErrors(t *testing.T) {
	s := newSite(t)
	link := s.link(token.Listen)
	_, signed, _ := strings.Cut(link, "#token=")
	assert.Equal(t, s.front.URL+"/r/r", dial(t, " "+link+"\r\n", client.Options{}).Link())
	for bad, want := range map[string]string{
		strings.Replace(link, "/r/r", "/r/other", 1): "unauthorized",
		strings.Replace(link, "#", "%23", 1):         "plain #",
		strings.Replace(link, "#", "?", 1):           "plain #",
		strings.Replace(link, "http", "ftp", 1):      "looks like",
		link + "\x00.":                               "header",
	} {
		_, err := client.Dial(t.Context(), bad, client.Options{})
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), signed)
	}
}

func TestASoundCardHearsItself(t *testing.T) {
	c := newSite(t).dial("Ada")
	require.NoError(t, c.SetEcho(t.Context(), true))
	const piece = 112 // 7 ms, which no frame is a multiple of
	voice, pcm := sample.NewLoop(testsignal.Speech(1, 2*time.Second), 0), make([]int16, piece)
	next, loudPieces := time.Now(), 0
	for deadline := next.Add(30 * time.Second); loudPieces < 50; next = next.Add(piece * time.Second / codec.SampleRate) {
		require.True(t, next.Before(deadline), "nothing came back")
		time.Sleep(time.Until(next))
		_, _ = voice.Read(pcm)
		require.NoError(t, errors.Join(c.Capture(pcm), c.Render(pcm)))
		if slices.Max(pcm) > 1000 {
			loudPieces++
		}
	}
	c.Close()
	assert.ErrorIs(t, c.Capture(pcm), client.ErrClosed)
	assert.ErrorIs(t, c.Render(pcm), client.ErrClosed)
}

func TestTheBackwardModeIsCutLikeAnyOther(t *testing.T) {
	s := newSite(t)
	talk(dial(t, s.link(token.Talk), client.Options{Backward: true}))
	ada := listen(s.dial("Ada"))
	hears := func(layers int) func() bool {
		return func() bool {
			return slices.ContainsFunc(ada.Stats().Talkers, func(t client.TalkerStats) bool { return t.Backward && t.Layers == layers })
		}
	}
	eventually(t, "all layers come", hears(codec.MaxLayers))
	require.NoError(t, ada.SetCap(t.Context(), 1))
	eventually(t, "the core comes", hears(codec.CoreLayers))
}

func TestDialSaysWhatToCheck(t *testing.T) {
	t.Parallel()
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	_, err := client.Dial(t.Context(), other.URL+"/r/r", client.Options{})
	require.ErrorContains(t, err, "proxy passes WebSockets")
	_, err = client.Dial(t.Context(), strings.Replace(other.URL, "http", "https", 1)+"/r/r", client.Options{})
	require.ErrorContains(t, err, "cannot reach the server")
	other.Close()
}

// A trickle gives its samples a few at a time, as a pipe may.
type trickle struct{ left int }

func (s *trickle) Read(pcm []int16) (int, error) {
	if s.left == 0 {
		return 0, io.EOF
	}
	n := min(len(pcm), s.left, 100)
	s.left -= n
	return n, nil
}

func TestShortReadsAreNotPaddedWithSilence(t *testing.T) {
	const frames, tail = 20, 20
	ada := dial(t, newSite(t).link(token.Talk), client.Options{NoDTX: true})
	require.NoError(t, ada.Play(t.Context(), &trickle{frames * codec.FrameSamples}))
	eventually(t, "all is sent, and no more", func() bool { return ada.Stats().Sent.Frames == frames+tail })
}

package server_test

import (
	"context"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket/wsjson"
	"go.uber.org/goleak"

	"github.com/klms-voice/klms/client"
	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/internal/testsignal"
	"github.com/klms-voice/klms/server"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A site is a Server on loopback.
type site struct {
	*server.Server
	t   *testing.T
	url string
}

func newSite(t *testing.T, config server.Config) site {
	t.Parallel()
	return startSite(t, config)
}

func startSite(t *testing.T, config server.Config) site {
	s, err := server.New(config)
	if err != nil {
		t.Fatal(err)
	}
	web := httptest.NewServer(s)
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
		web.Close()
	})
	return site{s, t, web.URL}
}

// eventually waits for a condition, long enough for a machine that is busy with much else.
func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until", what)
		}
	}
}

// A caller is a Client that listens.
type caller struct {
	*client.Client
	loudSamples atomic.Int64
}

func (s site) dial(room string, options client.Options) *caller {
	s.t.Helper()
	joined, err := client.Dial(s.t.Context(), s.url+"/r/"+room, options)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(joined.Close)
	c := &caller{Client: joined}
	go func() {
		_ = c.Listen(context.Background(), func(pcm []int16) error {
			if slices.Max(pcm) > 500 {
				c.loudSamples.Add(int64(len(pcm)))
			}
			return nil
		})
	}()
	return c
}

func (c *caller) hasHeard(d time.Duration) func() bool {
	want := c.loudSamples.Load() + int64(d*codec.SampleRate/time.Second)
	return func() bool { return c.loudSamples.Load() >= want }
}

func (c *caller) hasLayers(low, high int) func() bool {
	return func() bool {
		talkers := c.Stats().Talkers
		return len(talkers) > 0 && talkers[0].Speaking && talkers[0].Layers >= low && talkers[0].Layers <= high
	}
}

func (c *caller) talk() { go func() { _ = c.Play(context.Background(), new(loop)) }() }

var voice = testsignal.Speech(1, 10*time.Second)

type loop struct{ at int }

func (l *loop) Read(pcm []int16) (int, error) {
	l.at = (l.at + copy(pcm, voice[l.at:])) % len(voice)
	return len(pcm), nil
}

func TestCall(t *testing.T) {
	s := newSite(t, server.Config{})
	ada, bo, elsewhere := s.dial("one", client.Options{Name: " Ada <b> "}), s.dial("one", client.Options{}), s.dial("två", client.Options{})
	roster := bo.Participants()
	if len(roster) != 2 || roster[0].ID != ada.ID() || roster[0].Name != "Ada <b>" || roster[1].Name != "Guest" {
		t.Fatalf("got %+v", roster)
	}
	eventually(t, "both have the roster", func() bool {
		return slices.Equal(ada.Participants(), roster) && slices.Equal(bo.Participants(), roster)
	})
	ada.talk()
	eventually(t, "Bo hears Ada", bo.hasHeard(300*time.Millisecond))
	eventually(t, "Ada is shown as speaking", func() bool { return slices.Equal(bo.Speaking(), []uint16{ada.ID()}) })
	eventually(t, "all layers come", bo.hasLayers(codec.MaxLayers, codec.MaxLayers))
	if stats := s.Stats(); stats.Rooms != 2 || stats.Participants != 3 || stats.PacketsIn == 0 || stats.PacketsOut == 0 || stats.PacketsRejected > 0 {
		t.Errorf("%+v", stats)
	}
	if ada.Stats().Received.Packets > 0 || elsewhere.Stats().Received.Packets > 0 {
		t.Error("the talker or another room was sent audio")
	}

	must(t, bo.SetCap(t.Context(), 1), ada.SetEcho(t.Context(), true))
	eventually(t, "Bo gets the core alone", bo.hasLayers(codec.CoreLayers, codec.CoreLayers))
	eventually(t, "Ada hears herself whole", ada.hasLayers(codec.MaxLayers, codec.MaxLayers))
	must(t, bo.Pin(t.Context(), ada.ID(), true), bo.Mute(t.Context(), ada.ID(), true))
	eventually(t, "Bo has muted Ada", func() bool { return len(bo.Stats().Talkers) == 0 })

	ada.Close()
	eventually(t, "Ada has left", func() bool { return slices.Equal(bo.Participants(), roster[1:]) })
	bo.Close()
	eventually(t, "the room is gone", func() bool { return s.Stats().Rooms == 1 })
}

func TestLiveLinksAdapt(t *testing.T) {
	s := newSite(t, server.Config{})
	talker := s.dial("r", client.Options{NoDTX: true, Uplink: client.Impairment{Kbps: 50}})
	thin := s.dial("r", client.Options{Downlink: client.Impairment{Kbps: 30}})
	lossy := s.dial("r", client.Options{Downlink: client.Impairment{Loss: 0.15}})
	talker.talk()
	eventually(t, "the uplink is limited", func() bool { return talker.Stats().Sent.LinkKbps > 0 })
	eventually(t, "the thin link gets longer packets of few layers", thin.hasLayers(codec.CoreLayers, codec.SideLayers+1))
	eventually(t, "frames are recovered", func() bool { return lossy.Stats().Received.Recovered > 3 })
}

func TestClosingEndsCalls(t *testing.T) {
	s := newSite(t, server.Config{})
	conn, reply := s.join(nil, "", browserOffer)
	go func() { _ = s.Close() }()
	for reply.Type != signal.Error {
		must(t, wsjson.Read(t.Context(), conn, &reply))
	}
	if reply.Code != signal.Draining || !reply.Retry {
		t.Errorf("got %+v", reply)
	}
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

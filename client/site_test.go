package client_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/klms-voice/klms/client"
	"github.com/klms-voice/klms/internal/sample"
	"github.com/klms-voice/klms/internal/testsignal"
	"github.com/klms-voice/klms/server"
	"github.com/klms-voice/klms/server/token"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var secret = []byte(strings.Repeat("s", token.MinSecretBytes))

// A site keeps its address while the server behind it is replaced.
type site struct {
	t      *testing.T
	front  *httptest.Server
	server atomic.Pointer[server.Server]
}

func newSite(t *testing.T) *site {
	t.Helper()
	t.Parallel()
	s := &site{t: t}
	s.start(secret)
	s.front = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.server.Load().ServeHTTP(w, r) }))
	t.Cleanup(func() {
		s.stop()
		s.front.Close()
	})
	return s
}

func (s *site) start(secret []byte) {
	voice, err := server.New(server.Config{Secret: secret, Advertise: []netip.Addr{netip.MustParseAddr("127.0.0.1")}})
	require.NoError(s.t, err)
	s.server.Store(voice)
}

func (s *site) stop() { _ = s.server.Load().Close() }

func (s *site) link(rights ...string) string {
	signed, err := token.Sign(secret, token.Grant{Room: "r", Rights: rights, Expires: time.Now().Add(time.Hour)})
	require.NoError(s.t, err)
	return token.Link(s.front.URL, "r", signed)
}

func (s *site) dial(name string) *client.Client {
	return dial(s.t, s.link(token.Talk, token.Listen), client.Options{Name: name})
}

func dial(t *testing.T, link string, options client.Options) *client.Client {
	t.Helper()
	c, err := client.Dial(t.Context(), link, options)
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

// talk and listen go on until the call ends.

func talk(c *client.Client) *client.Client {
	go func() { _ = c.Play(context.Background(), sample.NewLoop(testsignal.Speech(1, 2*time.Second), 0)) }()
	return c
}

func listen(c *client.Client) *client.Client {
	go func() { _ = c.Listen(context.Background(), nil) }()
	return c
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, 30*time.Second, 5*time.Millisecond, what)
}

// idOf waits until c knows of someone.
func idOf(t *testing.T, c *client.Client, name string) (id uint16) {
	t.Helper()
	eventually(t, name+" is in the room", func() bool {
		for _, p := range c.Participants() {
			if p.Name == name {
				id = p.ID
			}
		}
		return id != 0
	})
	return id
}

// A cable forwards TCP. Pulling it leaves its connections open and dead, as a change of network does.
type cable struct {
	address string
	pulls   atomic.Int64
}

func newCable(t *testing.T, target string) *cable {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	c := &cable{address: listener.Addr().String()}
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	context.AfterFunc(t.Context(), func() { _ = listener.Close() })
	running.Go(func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial("tcp", target)
			if err != nil {
				t.Error(err)
				return
			}
			context.AfterFunc(t.Context(), func() { _, _ = near.Close(), far.Close() })
			running.Go(func() { _, _ = io.Copy(wire{near, c, c.pulls.Load()}, far) })
			running.Go(func() { _, _ = io.Copy(wire{far, c, c.pulls.Load()}, near) })
		}
	})
	return c
}

type wire struct {
	to    io.Writer
	cable *cable
	pulls int64
}

func (w wire) Write(b []byte) (int, error) {
	if w.cable.pulls.Load() > w.pulls {
		return len(b), nil
	}
	return w.to.Write(b)
}

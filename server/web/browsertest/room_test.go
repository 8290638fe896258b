//go:build browser

package browsertest

import (
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/klms-voice/klms/client"
	"github.com/klms-voice/klms/internal/sample"
	"github.com/klms-voice/klms/server"
	"github.com/klms-voice/klms/server/token"
	"github.com/klms-voice/klms/server/web"
)

// The bases of a test's server: on this machine, and seen from another.
const (
	localBase  = "http://localhost:8080"
	plainBase  = "http://" + remoteAddress + ":8080"
	secureBase = "https://" + remoteAddress + ":8443"

	lobby = localBase + "/r/lobby"
)

var secret = []byte(strings.Repeat("s", token.MinSecretBytes))

// serve starts a server that answers at all three bases.
func serve(t testing.TB, config server.Config) *server.Server {
	t.Helper()
	if config.Page == nil {
		config.Page = web.Handler()
	}
	config.Logger = logOnFailure(t)
	s, err := server.New(config)
	require.NoError(t, err)
	front(t, ":8080", s).Start()
	front(t, ":8443", s).StartTLS()
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func logOnFailure(t testing.TB) *zap.Logger {
	core, logs := observer.New(zap.InfoLevel)
	t.Cleanup(func() {
		for _, entry := range logs.All() {
			if t.Failed() {
				t.Log(entry.Time.Format("04:05.000"), entry.Message, entry.ContextMap())
			}
		}
	})
	return zap.New(core)
}

func front(t testing.TB, address string, handler http.Handler) *httptest.Server {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	require.NoError(t, err)
	quiet := log.New(io.Discard, "", 0) // browsers drop the connections that they opened in advance
	site := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ErrorLog: quiet}, EnableHTTP2: true}
	t.Cleanup(site.Close)
	return site
}

// invitation is a link to the lobby of a server that has the secret.
func invitation(t testing.TB, base, name string, rights ...string) string {
	t.Helper()
	signed, err := token.Sign(secret, token.Grant{Room: "lobby", Name: name, Rights: rights, Expires: time.Now().Add(time.Hour)})
	require.NoError(t, err)
	return token.Link(base, "lobby", signed)
}

// addListener and addTalker join with a Go client, which goes on until the test ends.
func addListener(t testing.TB, link, name string) *client.Client {
	t.Helper()
	c, err := client.Dial(t.Context(), link, client.Options{Name: name, NoDecode: true})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	go func() { _ = c.Listen(t.Context(), nil) }()
	return c
}

func addTalker(t testing.TB, link, name string) *client.Client {
	t.Helper()
	c, voice := addListener(t, link, name), sample.NewLoop(speech(t), 0)
	go func() { _ = c.Play(t.Context(), voice) }()
	return c
}

package server_test

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/client"
	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/server"
	"github.com/klms-voice/klms/server/token"
)

var secret = []byte("a secret for tests, of 32 bytes or more")

func sign(t *testing.T, room string, rights ...string) string {
	t.Helper()
	return signGrant(t, secret, token.Grant{Room: room, Rights: rights, Expires: time.Now().Add(time.Hour)})
}

func signGrant(t *testing.T, secret []byte, grant token.Grant) string {
	t.Helper()
	signed, err := token.Sign(secret, grant)
	must(t, err)
	return signed
}

func bearer(signed string) http.Header { return http.Header{"Authorization": {"Bearer " + signed}} }

// enter joins the room r with a token.
func (s site) enter(name string, rights ...string) *caller {
	s.t.Helper()
	return s.dial("r#token="+sign(s.t, "r", rights...), client.Options{Name: name, NoDTX: true})
}

func TestBadTokensAreRefusedOnEveryWayIn(t *testing.T) {
	s := newSite(t, server.Config{Secret: secret})
	rights, later := []string{token.Talk, token.Listen}, time.Now().Add(time.Hour)
	valid, richer := strings.Split(sign(t, "r", rights...), "."), strings.Split(sign(t, "r", token.Moderate), ".")
	for presented, reason := range map[string]string{
		"": "needs a link with a token",
		signGrant(t, secret, token.Grant{Room: "r", Rights: rights, Expires: time.Now().Add(-time.Second)}):                "expired",
		signGrant(t, append(secret[1:len(secret):len(secret)], 1), token.Grant{Room: "r", Rights: rights, Expires: later}): "not valid",
		valid[0] + "." + richer[1] + "." + valid[2]:                                                                        "not valid",
		sign(t, "other", rights...): "another room",
		sign(t, "", token.Admin):    "another room",
	} {
		for _, way := range []string{"GET /r/r/access", "GET /r/r/ws", "POST /whip/r", "POST /whep/r", "DELETE /whip/r/x", "DELETE /whep/r/x"} {
			method, path, _ := strings.Cut(way, " ")
			response, text := ask(t, method, s.url+path, bearer(presented), "not SDP")
			assert.Equal(t, http.StatusUnauthorized, response.StatusCode, way)
			assert.Contains(t, text, reason, way)
		}
		_, err := s.open(&websocket.DialOptions{Subprotocols: []string{signal.Protocol, signal.TokenProtocol + presented}})
		assert.ErrorContains(t, err, "401", "as a browser sends it")
		_, err = client.Dial(t.Context(), s.url+"/r/r#token="+presented, client.Options{})
		assert.ErrorContains(t, err, reason)
	}
	assert.Zero(t, s.Stats().Participants)

	conn, err := s.open(&websocket.DialOptions{Subprotocols: []string{signal.Protocol, signal.TokenProtocol + strings.Join(valid, ".")}})
	require.NoError(t, err)
	assert.Equal(t, signal.Protocol, conn.Subprotocol(), "the token must not be echoed")
}

func TestRightsAreEnforced(t *testing.T) {
	s := newSite(t, server.Config{Secret: secret})
	mouth, ear, both := s.enter("Mouth", token.Talk), s.enter("Ear", token.Listen), s.enter("Both", token.Talk, token.Listen)
	ear.talk()
	both.talk()
	eventually(t, "the listener hears", ear.hasHeard(300*time.Millisecond))
	assert.Zero(t, mouth.Stats().Received.Packets, "it may not listen")
	assert.Zero(t, both.Stats().Received.Packets, "the other may not talk")

	named := signGrant(t, secret, token.Grant{Room: "r", Name: "Ada", Rights: []string{token.Listen}, Expires: time.Now().Add(time.Hour)})
	conn, welcome := s.join(&websocket.DialOptions{HTTPHeader: bearer(named)}, "The boss", browserOffer)
	assert.Equal(t, "Ada", welcome.Participants[3].Name)
	for _, request := range []signal.Type{signal.Silence, signal.Remove, signal.Ping} {
		tell(t, conn, signal.Message{Type: request, Participant: signal.Participant{ID: both.ID()}, On: true})
	}
	awaitMessage(t, conn, signal.Ping)
	eventually(t, "one who may not moderate has changed nothing", ear.hasHeard(300*time.Millisecond))
	assert.NoError(t, both.Err())
}

func TestTURNCredentialsAreShortLived(t *testing.T) {
	s := newSite(t, server.Config{Secret: secret, TURN: []string{"turn:127.0.0.1:3478"}, TURNSecret: "shared"})
	_, text := ask(t, http.MethodGet, s.url+"/r/r/access", bearer(sign(t, "r", token.Listen)), "")
	var access signal.Message
	must(t, json.Unmarshal([]byte(text), &access))
	relay := access.ICEServers[0]
	expiry, err := strconv.ParseInt(strings.Split(relay.Username, ":")[0], 10, 64)
	require.NoError(t, err)
	assert.WithinRange(t, time.Unix(expiry, 0), time.Now().Add(time.Hour), time.Now().Add(24*time.Hour))
	mac := hmac.New(sha1.New, []byte("shared"))
	mac.Write([]byte(relay.Username))
	assert.Equal(t, base64.StdEncoding.EncodeToString(mac.Sum(nil)), relay.Credential)
	assert.NotContains(t, text, "shared")
}

func TestOpenServerRefusesOtherSitesAndProxies(t *testing.T) {
	s := newSite(t, server.Config{})
	for _, way := range []string{"GET /r/r/access", "GET /r/r/ws", "POST /whip/r", "POST /whep/r", "GET /admin/rooms", "DELETE /admin/rooms/r"} {
		for name, value := range map[string]string{
			"Origin": "https://site.example", "Sec-Fetch-Site": "cross-site",
			"Forwarded": "for=127.0.0.1", "X-Forwarded-Proto": "https", "X-Real-Ip": "127.0.0.1", "Via": "1.1 proxy",
		} {
			method, path, _ := strings.Cut(way, " ")
			response, _ := ask(t, method, s.url+path, http.Header{name: {value}}, browserOffer)
			assert.Equal(t, http.StatusForbidden, response.StatusCode, "%s with %s", way, name)
		}
	}
}

func TestPublicAddressesAreOfferedBeforeTheMachines(t *testing.T) {
	s := newSite(t, server.Config{Secret: secret, PublicAddresses: []netip.Addr{netip.MustParseAddr("203.0.113.7")}})
	_, reply := s.join(&websocket.DialOptions{Host: "voice.example.org", HTTPHeader: bearer(sign(t, "r", token.Listen))}, "", browserOffer)
	assert.Equal(t, "203.0.113.7 "+strconv.Itoa(s.MediaPort()), candidatesIn(reply.SDP)[0])
	assert.Contains(t, reply.SDP, "203.0.113.7 "+strconv.Itoa(s.MediaPort())+" typ host tcptype passive")
}

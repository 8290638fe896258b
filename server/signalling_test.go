package server_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/klms-voice/klms/client"
	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/server"
	"github.com/klms-voice/klms/server/token"
)

// browserOffer is shaped like a browser's, with its codec renamed.
var browserOffer = strings.ReplaceAll(`v=0
o=- 1 2 IN IP4 127.0.0.1
s=-
t=0 0
a=group:BUNDLE 0
m=audio 9 UDP/TLS/RTP/SAVPF 109 0
c=IN IP4 0.0.0.0
a=ice-ufrag:abcd
a=ice-pwd:abcdefghijklmnopqrstuvwx
a=fingerprint:sha-256 `+strings.Repeat("AB:", 31)+`AB
a=setup:actpass
a=mid:0
a=recvonly
a=rtcp-mux
a=rtpmap:109 KLMS/48000/2
a=fmtp:109 maxplaybackrate=48000;stereo=1;useinbandfec=1
a=rtcp-fb:109 transport-cc
a=rtpmap:0 PCMU/8000
`, "\n", "\r\n")

func (s site) open(options *websocket.DialOptions) (*websocket.Conn, error) {
	conn, _, err := websocket.Dial(s.t.Context(), s.url+"/r/r"+signal.SocketSuffix, options) //nolint:bodyclose // Dial closes it
	if err == nil {
		s.t.Cleanup(func() { _ = conn.CloseNow() })
	}
	return conn, err
}

func (s site) join(options *websocket.DialOptions, name, offer string) (conn *websocket.Conn, reply signal.Message) {
	s.t.Helper()
	return s.first(options, signal.Message{Type: signal.Join, Participant: signal.Participant{Name: name}, SDP: offer})
}

// first sends a first message, and returns the reply.
func (s site) first(options *websocket.DialOptions, m signal.Message) (*websocket.Conn, signal.Message) {
	s.t.Helper()
	conn, err := s.open(options)
	must(s.t, err)
	tell(s.t, conn, m)
	return conn, readMessage(s.t, conn)
}

func candidatesIn(answer string) (addresses []string) {
	for _, match := range regexp.MustCompile(`a=candidate:\d+ 1 udp \d+ (\S+ \d+) typ host`).FindAllStringSubmatch(answer, -1) {
		addresses = append(addresses, match[1])
	}
	return addresses
}

func TestAnswerToABrowser(t *testing.T) {
	s := newSite(t, server.Config{Secret: secret})
	_, reply := s.join(&websocket.DialOptions{Host: "198.51.100.7:80", HTTPHeader: bearer(sign(t, "r", token.Listen))}, "", browserOffer)
	for text, want := range map[string]bool{"a=ice-lite": true, "a=rtpmap:109 KLMS/48000/2": true, "PCMU": false, "useinbandfec": false, "transport-cc": false} {
		if strings.Contains(reply.SDP, text) != want {
			t.Errorf("%q in the answer should be %v:\n%s", text, want, reply.SDP)
		}
	}
	if got := candidatesIn(reply.SDP); len(got) < 2 || got[0] != "198.51.100.7 "+strconv.Itoa(s.MediaPort()) {
		t.Errorf("the address of the page should come first, before the machine's: %v", got)
	}
}

func TestAdvertisedAddressesAreTheOnlyOnes(t *testing.T) {
	s := newSite(t, server.Config{Advertise: []netip.Addr{netip.MustParseAddr("203.0.113.7"), netip.MustParseAddr("2001:db8::7")}})
	_, reply := s.join(nil, "", browserOffer)
	port := " " + strconv.Itoa(s.MediaPort())
	if got := candidatesIn(reply.SDP); !slices.Equal(got, []string{"203.0.113.7" + port, "2001:db8::7" + port}) {
		t.Errorf("got %v", got)
	}
}

func TestOnlyThisMachinesOwnPageGetsIn(t *testing.T) {
	s := newSite(t, server.Config{})
	for _, c := range []struct {
		host, header, value string
		want                int
	}{
		{"localhost:8080", "Accept", "*/*", http.StatusOK},
		{"[::1]:8080", "Accept", "*/*", http.StatusOK},
		{"localhost.example:8080", "Accept", "*/*", http.StatusForbidden},
		{"localhost:8080", "X-Forwarded-For", "198.51.100.7", http.StatusForbidden},
	} {
		request, response := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+c.host+"/healthz", nil), httptest.NewRecorder()
		request.RemoteAddr = "127.0.0.1:1"
		request.Header.Set(c.header, c.value)
		if s.ServeHTTP(response, request); response.Code != c.want {
			t.Errorf("%+v: got %d", c, response.Code)
		}
	}
	for origin, allowed := range map[string]bool{s.url: true, "https://site.example": false, "http://127.0.0.1:1": false, "null": false} {
		if _, err := s.open(&websocket.DialOptions{HTTPHeader: http.Header{"Origin": {origin}}}); (err == nil) != allowed {
			t.Errorf("from %s: %v", origin, err)
		}
	}
}

func TestBadJoinsAreToldWhy(t *testing.T) {
	s := newSite(t, server.Config{})
	for _, c := range []struct{ name, offer, code, reason string }{
		{strings.Repeat("n", 65), browserOffer, signal.BadName, "64"},
		{"two\nlines", browserOffer, signal.BadName, "one line"},
		{"", "not SDP", signal.BadOffer, "offer"},
		{"", strings.NewReplacer("KLMS", "AMR", "PCMU", "GSM").Replace(browserOffer), signal.BadOffer, "audio/KLMS"},
		{"", strings.ReplaceAll(browserOffer, "m=audio", "m=video"), signal.BadOffer, "an audio section"},
	} {
		if _, reply := s.join(nil, c.name, c.offer); reply.Code != c.code || !strings.Contains(reply.Reason, c.reason) {
			t.Errorf("got %+v, want %s about %q", reply, c.code, c.reason)
		}
	}
	for link, want := range map[string]string{s.url + "/r/a b": "letters", s.url: "/r/ROOM", "localhost:1/r/a": "/r/ROOM"} {
		if _, err := client.Dial(t.Context(), link, client.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", link, err)
		}
	}
}

func TestBadMessagesEndOnlyTheirOwnCall(t *testing.T) {
	s := newSite(t, server.Config{})
	talker, listener := s.dial("r", client.Options{}), s.dial("r", client.Options{})
	talker.talk()
	for _, c := range []struct {
		kind  websocket.MessageType
		text  string
		times int
		code  string
	}{
		{websocket.MessageText, `{"type":`, 1, signal.BadMessage},
		{websocket.MessageBinary, "R", 1, signal.BadMessage},
		{websocket.MessageText, `{"type":"echo"}`, 2000, signal.TooFast},
		{websocket.MessageText, strings.Repeat(" ", 40000), 1, ""}, // refused by the WebSocket's own status
	} {
		conn, reply := s.join(nil, "", browserOffer)
		for range c.times {
			_ = conn.Write(t.Context(), c.kind, []byte(c.text))
		}
		for err := error(nil); err == nil && reply.Code == ""; {
			err = wsjson.Read(t.Context(), conn, &reply)
		}
		if reply.Code != c.code {
			t.Errorf("%.20q: got %+v", c.text, reply)
		}
	}
	eventually(t, "only the call is left", func() bool { return len(listener.Participants()) == 2 })
	eventually(t, "the call goes on", listener.hasHeard(200*time.Millisecond))
}

func TestClientThatStopsReadingDelaysNobody(t *testing.T) {
	s := newSite(t, server.Config{})
	talker, listener := s.dial("r", client.Options{}), s.dial("r", client.Options{})
	talker.talk()

	// A pipe holds nothing, so the server's very next write to this client blocks.
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stuck, welcome := s.join(&websocket.DialOptions{HTTPClient: pipedClient(ctx, s)}, "", browserOffer)
	for n := range 4 {
		who := welcome.Participants[2]
		who.Muted = n%2 == 0
		must(t, wsjson.Write(ctx, stuck, signal.Message{Type: signal.Microphone, Participant: who}))
		eventually(t, "news reaches the others", func() bool { return slices.Contains(listener.Participants(), who) })
		eventually(t, "audio does too", listener.hasHeard(50*time.Millisecond))
	}
}

func tell(t *testing.T, conn *websocket.Conn, m signal.Message) {
	t.Helper()
	must(t, wsjson.Write(t.Context(), conn, m))
}

// awaitMessage skips messages of other types.
func awaitMessage(t *testing.T, conn *websocket.Conn, of signal.Type) (m signal.Message) {
	t.Helper()
	for m.Type != of {
		m = readMessage(t, conn)
	}
	return m
}

func readMessage(t *testing.T, conn *websocket.Conn) (m signal.Message) {
	t.Helper()
	must(t, wsjson.Read(t.Context(), conn, &m))
	return m
}

package server_test

import (
	"net/http"
	"net/netip"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/client"
	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/server"
	"github.com/klms-voice/klms/server/token"
)

func TestEachLimitRefusesByNameAndThenRecovers(t *testing.T) {
	for reason, limits := range map[string]server.Limits{
		"1 rooms": {Rooms: 1}, "1 participants": {Participants: 1}, "1 unfinished handshakes": {Handshakes: 1},
	} {
		t.Run(reason, func(t *testing.T) {
			s := newSite(t, server.Config{Limits: limits})
			first, _ := s.join(nil, "", browserOffer)
			response, text := ask(t, http.MethodGet, s.url+"/r/other/ws", nil, "")
			assert.Equal(t, http.StatusServiceUnavailable, response.StatusCode)
			assert.Equal(t, "1", response.Header.Get("Retry-After"))
			assert.Contains(t, text, reason)

			must(t, first.CloseNow())
			eventually(t, "its place is free", func() bool { return s.Stats().Participants == 0 })
			s.dial("other", client.Options{})
		})
	}
}

func TestFullRoomStillTakesAReconnection(t *testing.T) {
	s := newSite(t, server.Config{Limits: server.Limits{RoomSize: 1}})
	first, _ := s.joinAs(nil, "the first one's session")
	_, refused := s.joinAs(nil, "the second one's session")
	assert.Equal(t, signal.RoomFull, refused.Code)
	_, again := s.joinAs(nil, "the first one's session")
	assert.Len(t, again.Participants, 1)
	assert.Equal(t, signal.Replaced, awaitMessage(t, first, signal.Error).Code)
}

func (s site) joinAs(header http.Header, session string) (*websocket.Conn, signal.Message) {
	s.t.Helper()
	return s.first(&websocket.DialOptions{HTTPHeader: header}, signal.Message{Type: signal.Join, Session: session, SDP: browserOffer})
}

func TestJoinsAreLimitedForEachAddress(t *testing.T) {
	for name, trusted := range map[string][]netip.Prefix{"trusted": {netip.MustParsePrefix("127.0.0.0/8")}, "untrusted": nil} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, server.Config{Secret: secret, TrustedProxies: trusted, Limits: server.Limits{JoinsPerMinute: 1}})
			from := func(forwarded string) error {
				header := bearer(sign(t, "r", token.Listen))
				header.Set("X-Forwarded-For", forwarded)
				_, err := s.open(&websocket.DialOptions{HTTPHeader: header})
				return err
			}
			require.NoError(t, from("2001:db8::1"))
			assert.ErrorContains(t, from("2001:db8::2"), "429", "it is in the same /64")
			assert.ErrorContains(t, from("198.51.100.1, 2001:db8::1"), "429", "the client wrote the first address itself")
			assert.Equal(t, trusted != nil, from("198.51.100.1") == nil)
		})
	}
}

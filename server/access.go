package server

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/server/token"
)

// turnLifetime must outlast a call, since a client renews its relay with the same credentials.
const turnLifetime = 12 * time.Hour

// A way is how a participant came in.
type way string

const (
	byWebSocket way = "websocket"
	byWHIP      way = "whip"
	byWHEP      way = "whep"
	// byRTP is a leg that the operator declared. It lasts as long as the Server, so a drain does not wait for it.
	byRTP way = "rtp"
)

// A visitor is someone who is entitled to a room, and not yet admitted.
type visitor struct {
	token.Grant
	address    netip.Addr
	candidates []netip.AddrPort // where it may reach the media port
}

// isOpen reports whether the Server needs no tokens, and so serves this machine only.
func (s *Server) isOpen() bool { return len(s.config.Secret) == 0 }

// authenticate returns what a request's token grants.
func (s *Server) authenticate(r *http.Request) (token.Grant, error) {
	if s.isOpen() {
		if !isSameOrigin(r) {
			return token.Grant{}, refusal{signal.Forbidden, "This server is open only to its own page. Start it with a secret to let other sites in."}
		}
		return token.Grant{Room: r.PathValue("room"), Rights: []string{token.Talk, token.Listen, token.Moderate, token.Admin}}, nil
	}
	presented := presentedToken(r)
	if presented == "" {
		return token.Grant{}, refusal{signal.Unauthorized, "This server needs a link with a token. Its operator makes one with klms token."}
	}
	grant, err := token.Verify(s.config.Secret, presented)
	switch {
	case errors.Is(err, token.ErrExpired):
		return grant, refusal{signal.Unauthorized, "This link has expired. Ask for a new one."}
	case err != nil:
		return grant, refusal{signal.Unauthorized, "This link's token is not valid here. Check that the whole link was copied."}
	}
	return grant, nil
}

// authorize checks that a request has one of some rights in the room that its path names as {room}.
// The visitor is left with only those.
func (s *Server) authorize(r *http.Request, rights ...string) (visitor, error) {
	grant, err := s.authenticate(r)
	if err != nil {
		return visitor{}, err
	}
	if room := r.PathValue("room"); !signal.ValidRoom(room) {
		return visitor{}, refusal{signal.BadRoom, signal.RoomRule}
	} else if room != grant.Room {
		return visitor{}, refusal{signal.Unauthorized, "This link's token is for another room."}
	}
	grant.Rights = slices.DeleteFunc(grant.Rights, func(right string) bool { return !slices.Contains(rights, right) })
	if len(grant.Rights) == 0 {
		return visitor{}, refusal{signal.Forbidden, fmt.Sprintf("This link lacks the right to %s.", strings.Join(rights, " or "))}
	}
	return visitor{Grant: grant, address: clientAddress(r, s.config.TrustedProxies), candidates: s.candidates(r)}, nil
}

func presentedToken(r *http.Request) string {
	if scheme, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(bearer)
	}
	for _, protocol := range headerList(r, "Sec-WebSocket-Protocol") {
		if presented, ok := strings.CutPrefix(protocol, signal.TokenProtocol); ok {
			return presented
		}
	}
	return ""
}

// isSameOrigin is true too of a request that no browser made.
func isSameOrigin(r *http.Request) bool {
	if r.Header.Get("Origin") == "" {
		return slices.Contains([]string{"", "same-origin", "none"}, r.Header.Get("Sec-Fetch-Site"))
	}
	origin, err := url.Parse(r.Header.Get("Origin"))
	return err == nil && strings.EqualFold(origin.Host, r.Host)
}

// serveAccess tells a client what it needs before it makes its offer.
func (s *Server) serveAccess(w http.ResponseWriter, r *http.Request) {
	if !s.isOpen() { // the token is the credential, whichever site's page has it
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.Header().Set("Access-Control-Allow-Headers", "Authorization")
	}
	if r.Method == http.MethodOptions {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	v, err := s.authorize(r, token.Talk, token.Listen, token.Moderate)
	if err == nil {
		err = s.vacancy(v)
	}
	if err != nil {
		s.refuse(w, err)
		return
	}
	writeJSON(w, http.StatusOK, signal.Message{
		Type: signal.Access, Participant: signal.Participant{Name: v.Name}, Rights: v.Rights, ICEServers: s.iceServers(),
	})
}

// iceServers makes credentials as coturn's use-auth-secret expects them.
func (s *Server) iceServers() []signal.ICEServer {
	if len(s.config.TURN) == 0 {
		return nil
	}
	username := fmt.Sprintf("%d:klms", time.Now().Add(turnLifetime).Unix())
	mac := hmac.New(sha1.New, []byte(s.config.TURNSecret))
	mac.Write([]byte(username))
	return []signal.ICEServer{{URLs: s.config.TURN, Username: username, Credential: base64.StdEncoding.EncodeToString(mac.Sum(nil))}}
}

package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/coder/websocket"

	"github.com/klms-voice/klms/internal/signal"
)

// maxMessageBytes holds the roster of the largest room.
const maxMessageBytes = 4 << 20

// httpClient keeps no connection after a refusal, so that a load balancer can give the next try to another node.
var httpClient = &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}}

// A RefusalError is the server's reason for not starting a call, or for ending it.
type RefusalError struct {
	Code   string // one of those in docs/signalling.md, such as "unauthorized" or "removed"
	Reason string // a sentence for the user
	Retry  bool   // a later try may succeed
}

func (r *RefusalError) Error() string {
	return fmt.Sprintf("the server says %.500q (%.40q)", r.Reason, r.Code)
}

func refusal(m signal.Message) error {
	return &RefusalError{Code: m.Code, Reason: m.Reason, Retry: m.Retry}
}

// A roomLink keeps the token apart from the part that may be shown.
type roomLink struct {
	url   *url.URL
	token string
}

func parseLink(text string) (roomLink, error) {
	address, fragment, _ := strings.Cut(strings.TrimSpace(text), "#")
	link, err := url.Parse(address)
	if err != nil || link.Scheme != "http" && link.Scheme != "https" || !strings.Contains(strings.TrimSuffix(link.Path, "/"), "/r/") {
		return roomLink{}, errors.New("a room's link looks like http://HOST:PORT/r/ROOM")
	}
	// A mail program or a shell may have escaped the "#", which would put the token in a request.
	if strings.Contains(link.Path+link.RawQuery, signal.TokenFragment) {
		return roomLink{}, errors.New("the link's token must follow a plain #, as in /r/ROOM#" + signal.TokenFragment + "TOKEN")
	}
	room := roomLink{url: link}
	if token, found := strings.CutPrefix(fragment, signal.TokenFragment); found {
		room.token = token
	}
	return room, nil
}

func (l roomLink) openSocket(ctx context.Context) (*websocket.Conn, error) {
	options := &websocket.DialOptions{HTTPClient: httpClient}
	if l.token != "" {
		options.HTTPHeader = http.Header{"Authorization": {"Bearer " + l.token}}
	}
	socket, response, err := websocket.Dial(ctx, l.url.JoinPath(signal.SocketSuffix).String(), options) //nolint:bodyclose // Dial closes it
	if err == nil {
		socket.SetReadLimit(maxMessageBytes)
		return socket, nil
	}
	if request, failed := errors.AsType[*url.Error](err); failed {
		return nil, fmt.Errorf("cannot reach the server: %w; check the link, and that klms serve is running there", request.Err)
	}
	if response == nil || response.Body == nil || response.StatusCode < http.StatusBadRequest {
		return nil, fmt.Errorf("%w; check the link, and that any proxy passes WebSockets on", err)
	}
	body, _ := io.ReadAll(response.Body) // at most 1 KiB, and in memory
	var m signal.Message
	if json.Unmarshal(body, &m) == nil && m.Type == signal.Error {
		return nil, fmt.Errorf("status %d: %w", response.StatusCode, refusal(m))
	}
	return nil, fmt.Errorf("the server refused with status %d: %.200q; check that this is a klms room's link", response.StatusCode, strings.TrimSpace(string(body)))
}

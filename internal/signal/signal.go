// Package signal defines the JSON messages of a room's WebSocket, as
// docs/signalling.md describes them.
package signal

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// SocketSuffix turns the path of a room's link into that of its WebSocket.
	SocketSuffix = "/ws"
	// AccessSuffix turns it into the path that answers with an Access or an Error.
	AccessSuffix = "/access"

	// TokenFragment starts the fragment of a link that has a token.
	TokenFragment = "token="
	// Protocol is the WebSocket's subprotocol.
	Protocol = "klms"
	// TokenProtocol starts a second subprotocol, the only header that a browser
	// can put a token in.
	TokenProtocol = "token."
)

// RoomRule tells a user what ValidRoom accepts.
const RoomRule = "A room's name is 1 to 64 letters, digits, '-', '_' or '.'."

// ValidRoom reports whether a room can have this name. A URL cannot hold "." or ".." in its path.
func ValidRoom(name string) bool {
	foreign := func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.M, unicode.N) && !strings.ContainsRune("._-", r)
	}
	return name != "" && name != "." && name != ".." && utf8.RuneCountInString(name) <= 64 && !strings.ContainsFunc(name, foreign)
}

// NameRule tells a user what ValidName accepts.
const NameRule = "A name is at most 64 characters, on one line."

// ValidName reports whether a participant can have this name.
func ValidName(name string) bool {
	return utf8.RuneCountInString(name) <= 64 && !strings.ContainsFunc(name, unicode.IsControl)
}

// A Type says what a Message means, and so which of its fields are set.
type Type string

// Messages from the client.
const (
	Join       Type = "join"
	Cap        Type = "cap"
	Echo       Type = "echo"
	Pin        Type = "pin"
	Mute       Type = "mute"
	Microphone Type = "microphone"
	Silence    Type = "silence"
	Remove     Type = "remove"
)

// Messages from the server.
const (
	Access   Type = "access"
	Welcome  Type = "welcome"
	Roster   Type = "roster"
	Speaking Type = "speaking"
	Ping     Type = "ping"
	Move     Type = "move"
	Error    Type = "error"
)

// The codes of an Error after which a client stops.
const (
	BadMessage   = "bad-message"
	BadName      = "bad-name"
	BadOffer     = "bad-offer"
	BadRoom      = "bad-room"
	Unauthorized = "unauthorized"
	Forbidden    = "forbidden"
	NotFound     = "not-found"
	NotSDP       = "not-sdp"
	TooLarge     = "too-large"
	RoomFull     = "room-full"
	TooFast      = "too-fast"
	Removed      = "removed"
	RoomClosed   = "room-closed"
	Replaced     = "replaced"
)

// The codes of an Error that has Retry set.
const (
	MediaFailed  = "media-failed"
	ServerFull   = "server-full"
	TooManyJoins = "too-many-joins"
	Draining     = "draining"
	Unreachable  = "unreachable"
)

// The rights of a participant.
const (
	Talk     = "talk"
	Listen   = "listen"
	Moderate = "moderate"
)

// A Participant is one entry of a room's roster.
type Participant struct {
	// ID holds on one connection: another node, or the next connection, may use another.
	ID uint16 `json:"id,omitempty"`
	// Key is the same on every node, and after the participant reconnects.
	Key      string `json:"key,omitempty"`
	Name     string `json:"name,omitempty"`
	Muted    bool   `json:"muted,omitempty"`    // by itself
	Silenced bool   `json:"silenced,omitempty"` // by a moderator
}

// An ICEServer is a browser's RTCIceServer.
type ICEServer struct {
	URLs       []string `json:"urls"`
	Username   string   `json:"username"`
	Credential string   `json:"credential"`
}

// A Message is any text message, in either direction.
type Message struct {
	Type Type `json:"type"`
	Participant
	Session      string        `json:"session,omitempty"`
	SDP          string        `json:"sdp,omitempty"`
	Rights       []string      `json:"rights,omitempty"`
	ICEServers   []ICEServer   `json:"iceServers,omitempty"`
	Kbps         float64       `json:"kbps,omitempty"`
	On           bool          `json:"on,omitempty"`
	Participants []Participant `json:"participants,omitempty"`
	IDs          []uint16      `json:"ids,omitempty"`
	Code         string        `json:"code,omitempty"`
	Reason       string        `json:"reason,omitempty"`
	Retry        bool          `json:"retry,omitempty"`
}

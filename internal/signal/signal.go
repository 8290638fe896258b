// Package signal defines the JSON messages of a room's WebSocket, as
// docs/signalling.md describes them.
package signal

import "regexp"

// SocketSuffix turns the path of a room's link into that of its WebSocket.
const SocketSuffix = "/ws"

var roomName = regexp.MustCompile(`^[\pL\pM\pN._-]{1,64}$`)

// ValidRoom reports whether a room can have this name.
func ValidRoom(name string) bool { return roomName.MatchString(name) }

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
)

// Messages from the server.
const (
	Welcome  Type = "welcome"
	Roster   Type = "roster"
	Speaking Type = "speaking"
	Error    Type = "error"
)

// The codes of an Error.
const (
	BadMessage  = "bad-message"
	BadName     = "bad-name"
	BadOffer    = "bad-offer"
	RoomFull    = "room-full"
	TooFast     = "too-fast"
	MediaFailed = "media-failed"
)

// A Participant is one entry of a room's roster.
type Participant struct {
	ID    uint16 `json:"id,omitempty"`
	Name  string `json:"name,omitempty"`
	Muted bool   `json:"muted,omitempty"`
}

// A Message is any text message, in either direction.
type Message struct {
	Type Type `json:"type"`
	Participant
	SDP          string        `json:"sdp,omitempty"`
	Kbps         float64       `json:"kbps,omitempty"`
	On           bool          `json:"on,omitempty"`
	Participants []Participant `json:"participants,omitempty"`
	IDs          []uint16      `json:"ids,omitempty"`
	Code         string        `json:"code,omitempty"`
	Reason       string        `json:"reason,omitempty"`
}

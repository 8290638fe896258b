package rtc

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/pion/sdp/v3"
	"github.com/pion/webrtc/v3"

	"github.com/klms-voice/klms/rtpcodec"
	"github.com/klms-voice/klms/rtpcodec/pionv3"
)

// hostPriority is ICE's priority for the best host candidate of the RTP component.
const hostPriority = 126<<24 | 65535<<8 | 255

// tcpPriority ranks every TCP candidate below every UDP one.
const tcpPriority = 90<<24 | 65535<<8 | 255

// Offer starts a client's side of the negotiation. It names no candidates,
// because an ICE-lite server learns the address from the checks.
func (p *Peer) Offer() (string, error) {
	if err := p.addTrack(); err != nil {
		return "", err
	}
	offer, err := p.connection.CreateOffer(nil)
	if err != nil {
		return "", err
	}
	return offer.SDP, p.connection.SetLocalDescription(offer)
}

// Accept completes a client's side with the server's answer.
func (p *Peer) Accept(answer string) error {
	if err := p.connection.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeAnswer, SDP: p.deferTCP(answer)}); err != nil {
		return err
	}
	p.sendLevelID = levelID(p.sender.GetParameters().RTPParameters)
	return nil
}

// Answer is the server's side. It tells the client to try the given addresses, the best first.
func (p *Peer) Answer(ctx context.Context, offer string, addresses []netip.AddrPort) (string, error) {
	offer, err := withCandidates(offer, nil)
	if err != nil {
		return "", err
	}
	if err := p.connection.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeOffer, SDP: offer}); err != nil {
		return "", err
	}
	if err := p.addTrack(); err != nil {
		return "", err
	}
	// Without a preference pion would echo the offer's fmtp, which is Opus's in a browser.
	preference := []webrtc.RTPCodecParameters{{RTPCodecCapability: pionv3.Capability()}}
	if err := p.connection.GetTransceivers()[0].SetCodecPreferences(preference); err != nil {
		return "", err
	}
	answer, err := p.connection.CreateAnswer(nil)
	if err != nil {
		return "", err
	}
	gathered := webrtc.GatheringCompletePromise(p.connection)
	if err := p.connection.SetLocalDescription(answer); err != nil {
		return "", err
	}
	select {
	case <-gathered:
		return withCandidates(answer.SDP, addresses)
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// withCandidates checks that a description is for KLMS alone, and replaces its candidates.
func withCandidates(description string, addresses []netip.AddrPort) (string, error) {
	var parsed sdp.SessionDescription
	if err := parsed.UnmarshalString(description); err != nil {
		return "", err
	}
	if len(parsed.MediaDescriptions) != 1 || parsed.MediaDescriptions[0].MediaName.Media != "audio" {
		return "", errors.New("it must have one audio section and nothing else")
	}
	media := parsed.MediaDescriptions[0]
	if !slices.ContainsFunc(media.Attributes, isKLMS) {
		return "", fmt.Errorf("it does not list %s at %d Hz", rtpcodec.MimeType, rtpcodec.ClockRate)
	}
	media.Attributes = slices.DeleteFunc(media.Attributes, func(a sdp.Attribute) bool {
		return a.IsICECandidate() || a.Key == sdp.AttrKeyEndOfCandidates
	})
	for i, address := range addresses {
		media.WithCandidate(fmt.Sprintf("%d 1 udp %d %s %d typ host", i+1, hostPriority-i<<8, address.Addr(), address.Port()))
	}
	for i, address := range addresses {
		media.WithCandidate(fmt.Sprintf("%d 1 tcp %d %s %d typ host tcptype passive", len(addresses)+i+1, tcpPriority-i<<8, address.Addr(), address.Port()))
	}
	if len(addresses) > 0 {
		media.WithPropertyAttribute(sdp.AttrKeyEndOfCandidates)
	}
	text, err := parsed.Marshal()
	return string(text), err
}

func isKLMS(a sdp.Attribute) bool {
	_, encoding, _ := strings.Cut(strings.ToUpper(a.Value), " ")
	return a.Key == "rtpmap" && strings.HasPrefix(encoding+"/", "KLMS/48000/")
}

// levelID is the number that this peer gave the audio level extension, or 0.
func levelID(parameters webrtc.RTPParameters) uint8 {
	for _, extension := range parameters.HeaderExtensions {
		if extension.URI == sdp.AudioLevelURI {
			return uint8(extension.ID)
		}
	}
	return 0
}

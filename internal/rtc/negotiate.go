package rtc

import (
	"context"
	"net/netip"

	"github.com/pion/sdp/v3"
	"github.com/pion/webrtc/v3"

	"github.com/klms-voice/klms/rtpcodec/pionv3"
)

// Offer starts a client's side of the negotiation. It names no candidates,
// because an ICE-lite server learns the address from the checks.
func (p *Peer) Offer() (string, error) {
	if err := p.addTrack(pionv3.Capability()); err != nil {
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
	id := levelID(p.sender.GetParameters().RTPParameters)
	p.outlet.mu.Lock()
	defer p.outlet.mu.Unlock()
	p.outlet.levelID = id
	return nil
}

// Answer is the server's side. It tells the client to try the given addresses, the best first.
func (p *Peer) Answer(ctx context.Context, offer *Offer, addresses []netip.AddrPort) (string, error) {
	reduced, err := offer.reduced()
	if err != nil {
		return "", err
	}
	if err := p.connection.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeOffer, SDP: reduced}); err != nil {
		return "", err
	}
	if offer.Receives {
		if err := p.addTrack(capability(offer.Stock)); err != nil {
			return "", err
		}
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
		return offer.complete(answer.SDP, addresses)
	case <-ctx.Done():
		return "", ctx.Err()
	}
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

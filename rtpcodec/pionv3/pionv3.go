// Package pionv3 registers KLMS with pion/webrtc v3. The payload format itself is
// in package rtpcodec, which does not depend on pion's version.
package pionv3

import (
	"github.com/pion/webrtc/v3"

	"github.com/klms-voice/klms/rtpcodec"
)

// offeredPayloadType is used in our own offers. An answer takes the offer's.
const offeredPayloadType = 111

// Capability describes KLMS to pion, for a track or a codec preference.
//
// Like Opus it always says two channels, so that a browser's SDP needs only its
// codec renamed. The fmtp is empty because pion drops a codec whose fmtp differs
// from the offer's.
func Capability() webrtc.RTPCodecCapability {
	return webrtc.RTPCodecCapability{MimeType: rtpcodec.MimeType, ClockRate: rtpcodec.ClockRate, Channels: 2}
}

// Register adds KLMS to a media engine.
func Register(engine *webrtc.MediaEngine) error {
	parameters := webrtc.RTPCodecParameters{RTPCodecCapability: Capability(), PayloadType: offeredPayloadType}
	return engine.RegisterCodec(parameters, webrtc.RTPCodecTypeAudio)
}

// Package pionv3 adds KLMS to a program on pion/webrtc v3. The payload format is in
// package rtpcodec and the interceptor in package adapt, and neither depends on
// pion's version.
package pionv3

import (
	"github.com/pion/interceptor"
	"github.com/pion/sdp/v3"
	"github.com/pion/webrtc/v3"

	"github.com/klms-voice/klms/rtpcodec"
	"github.com/klms-voice/klms/rtpcodec/adapt"
)

// offeredPayloadType is free among pion's default codecs. An answer takes the offer's.
const offeredPayloadType = 120

// Capability describes KLMS to pion, for a track or a codec preference.
//
// Like Opus it always says two channels, so that a browser's SDP needs only its
// codec renamed. The fmtp is empty because pion drops a codec whose fmtp differs
// from the offer's.
func Capability() webrtc.RTPCodecCapability {
	return webrtc.RTPCodecCapability{MimeType: rtpcodec.MimeType, ClockRate: rtpcodec.ClockRate, Channels: 2}
}

// Register adds the codec, and the interceptor that fits it to each subscriber, with the
// feedback that it needs. Call it after registering any other interceptors.
func Register(engine *webrtc.MediaEngine, registry *interceptor.Registry) (*adapt.Adapter, error) {
	if err := RegisterCodec(engine, webrtc.RTCPFeedback{Type: webrtc.TypeRTCPFBTransportCC}); err != nil {
		return nil, err
	}
	numbers := webrtc.RTPHeaderExtensionCapability{URI: sdp.TransportCCURI}
	if err := engine.RegisterHeaderExtension(numbers, webrtc.RTPCodecTypeAudio); err != nil {
		return nil, err
	}
	return adapt.Register(registry)
}

// RegisterCodec adds the codec alone, for a program that cuts no layers.
func RegisterCodec(engine *webrtc.MediaEngine, feedback ...webrtc.RTCPFeedback) error {
	parameters := webrtc.RTPCodecParameters{RTPCodecCapability: Capability(), PayloadType: offeredPayloadType}
	parameters.RTCPFeedback = feedback
	return engine.RegisterCodec(parameters, webrtc.RTPCodecTypeAudio)
}

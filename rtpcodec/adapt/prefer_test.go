package adapt_test

import (
	"testing"

	"github.com/klms-voice/klms/rtpcodec/adapt"
)

func TestPreferChangesOnlyKLMS(t *testing.T) {
	const video = "v=0\r\nm=video 9 RTP/AVP 97 96\r\na=fmtp:96 x=1\r\n"
	for offer, want := range map[string]string{
		video: video,
		video + "m=audio 9 RTP/AVP 9 0 96\r\na=fmtp:96 x=1\r\na=rtpmap:96 KLMS/48000/2\r\na=fmtp:9 y\r\n": video + "m=audio 9 RTP/AVP 96 9 0\r\na=rtpmap:96 KLMS/48000/2\r\na=fmtp:9 y\r\n",
		"v=0\nm=audio\na=rtpmap:96 KLMS/48000\n":                                                          "v=0\nm=audio\na=rtpmap:96 KLMS/48000\n",
	} {
		if got := adapt.Prefer(offer); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

package rtc

import (
	"net/netip"
	"strings"
	"testing"

	"go.uber.org/zap"

	"github.com/klms-voice/klms/rtpcodec"
)

var (
	preamble  = "v=0\no=- 1 2 IN IP4 127.0.0.1\ns=-\nt=0 0\n"
	transport = "a=ice-ufrag:abcd\na=ice-pwd:abcdefghijklmnopqrstuvwx\na=fingerprint:sha-256 " + strings.Repeat("AB:", 31) + "AB\na=setup:actpass\na=rtcp-mux\n"
	audio     = "m=audio 9 UDP/TLS/RTP/SAVPF 63 109 9 0 96\na=mid:a\na=rtpmap:63 red/48000/2\na=rtpmap:109 OPUS/48000/2\na=fmtp:109 future=1\n"
	video     = "m=video 9 UDP/TLS/RTP/SAVPF 109\na=mid:v\na=recvonly\na=rtpmap:109 VP8/90000\n"
	data      = "m=application 9 UDP/DTLS/SCTP webrtc-datachannel\na=mid:d\n"
	plain     = preamble + "a=group:BUNDLE a\n" + audio + transport
)

// answers lists offers, and what their answers must hold, or must not after a "!".
var answers = map[string][]string{
	plain: {"SAVPF 109\r", "a=rtpmap:109 opus/48000/2", "a=fmtp:109 useinbandfec=1", "a=sendrecv", "a=setup:active", "BUNDLE a\r", "!future", "!red"},
	plain + "a=rtpmap:96 KLMS/48000/2\na=fmtp:96 layers=99\n": {"SAVPF 96\r", "a=rtpmap:96 KLMS/48000/2", "!fmtp"},
	plain + "a=rtpmap:96 KLMS/16000\n":                        {"SAVPF 109\r"},
	strings.Replace(plain, "63 109 9 0", "8 109", 1):          {"SAVPF 8\r", "a=rtpmap:8 PCMA/8000\r"},
	strings.Replace(plain, "63 109 ", "", 1):                  {"SAVPF 9\r", "a=rtpmap:9 G722/8000\r"},
	strings.Replace(plain, "actpass", "active", 1):            {"a=setup:passive", "!a=setup:active"},
	plain + "a=sendonly\n":                                    {"a=recvonly", "!a=ssrc"},
	preamble + "a=recvonly\n" + audio + transport:             {"m=audio 9 ", "a=sendonly", "!BUNDLE"},
	preamble + "a=group:BUNDLE v a d\n" + video + transport + audio + data: {
		"BUNDLE v a\r", "m=video 9 ", "a=inactive", "m=audio 9 ", "m=application 0 ", "a=rtpmap:109 opus",
	},
	preamble + video + transport + audio + transport: {"m=video 0 ", "m=audio 9 "},
}

func answerer(t *testing.T) func(offer string) (string, error) {
	endpoint, err := NewServer(0, netip.Addr.IsLoopback, zap.NewNop())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = endpoint.Close() })
	return func(text string) (string, error) {
		offer, err := ParseOffer(text)
		if err != nil {
			return "", err
		}
		peer, err := endpoint.NewPeer(func(rtpcodec.Packet, uint8) {})
		if err != nil {
			return "", err
		}
		defer peer.Close()
		return peer.Answer(t.Context(), offer, []netip.AddrPort{netip.MustParseAddrPort("127.0.0.1:9")})
	}
}

func TestAnswers(t *testing.T) {
	answerTo := answerer(t)
	for offer, wanted := range answers {
		answer, err := answerTo(offer)
		for _, text := range wanted {
			if text, banned := strings.CutPrefix(text, "!"); err != nil || strings.Contains(answer, text) == banned {
				t.Errorf("%q should be there: %v. Got %v\n%s\nfor\n%s", text, !banned, err, answer, offer)
				break
			}
		}
	}
}

func FuzzOffer(f *testing.F) {
	for offer := range answers {
		f.Add(offer)
	}
	f.Fuzz(func(t *testing.T, text string) {
		offer, err := ParseOffer(text)
		if err != nil {
			return
		}
		_, _ = offer.reduced() // it may have no direction
		if answer, err := offer.complete(plain, nil); err != nil || !strings.Contains(answer, "a=end-of-candidates") {
			t.Errorf("got %v\n%s", err, answer)
		}
	})
}

package rtc

import (
	"strings"
	"time"

	"github.com/pion/webrtc/v3"
)

// udpHeadStart is how long a client tries UDP alone. pion would dial every TCP
// candidate at once, and keep whichever path answered first.
const udpHeadStart = 1500 * time.Millisecond

// deferTCP takes the TCP candidates out of an answer, and adds them later unless UDP has worked by then.
func (p *Peer) deferTCP(answer string) string {
	var kept strings.Builder
	var deferred []string
	for line := range strings.Lines(answer) {
		if strings.HasPrefix(line, "a=candidate:") && strings.Contains(line, " tcptype ") {
			deferred = append(deferred, strings.TrimSpace(strings.TrimPrefix(line, "a=")))
		} else {
			kept.WriteString(line)
		}
	}
	go func() {
		select {
		case <-p.Connected():
		case <-p.Ended():
		case <-time.After(udpHeadStart):
			if p.connection.ICEConnectionState() == webrtc.ICEConnectionStateConnected {
				return
			}
			for _, candidate := range deferred {
				_ = p.connection.AddICECandidate(webrtc.ICECandidateInit{Candidate: candidate}) // a bad one is a path less
			}
		}
	}()
	return kept.String()
}

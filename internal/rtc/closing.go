package rtc

import (
	"sync"
	"time"

	"github.com/pion/webrtc/v3"
)

// holdLimit is less than ICE takes to fail, so that news of a failure is never held.
const holdLimit = 25 * time.Second

// guardClose makes a connection safe to close at the moment that ICE connects. In pion v3 that
// news can overwrite the closed state, and the transport then starts while it is being stopped,
// which can panic. News comes in order, so this holds it all up at "checking", until the
// transport has started or release is called after the close.
func guardClose(connection *webrtc.PeerConnection) (release func()) {
	released := make(chan struct{})
	release = sync.OnceFunc(func() { close(released) })
	connection.SCTP().Transport().OnStateChange(func(state webrtc.DTLSTransportState) {
		if state == webrtc.DTLSTransportStateConnecting {
			release()
		}
	})
	connection.OnICEConnectionStateChange(func(state webrtc.ICEConnectionState) {
		if state == webrtc.ICEConnectionStateChecking {
			select {
			case <-released:
			case <-time.After(holdLimit):
			}
		}
	})
	return release
}

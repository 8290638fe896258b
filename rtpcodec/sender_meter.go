package rtpcodec

import "time"

// A SenderMeter writes a link's reports at its sending end, for a receiver that says
// only when each packet arrived. The zero value is ready for use.
type SenderMeter struct{ meter meter }

var blankPayload [MaxPayloadBytes]byte

// Add takes a packet that arrived, by its number among those sent. The two times may be
// on different clocks. It returns a report when one is due.
func (s *SenderMeter) Add(sequence uint16, payloadBytes int, sent, arrived time.Duration) (Report, bool) {
	s.meter.add(arrived, Packet{Sequence: sequence, Timestamp: Timestamp(sent), Payload: blankPayload[:min(payloadBytes, MaxPayloadBytes)]})
	return s.meter.report(arrived)
}

package rtpcodec

import "errors"

// ErrSeveralTalkers reports a payload that only a [Depacketizer] can take apart.
var ErrSeveralTalkers = errors.New("klms: the payload has several talkers")

// A SampleDepacketizer is an rtp.Depacketizer for pion, and the inverse of [Payloader]:
// it takes one frame from each packet. It makes no use of parity, or of the earlier
// frames in a packet that has several; a [Depacketizer] does.
type SampleDepacketizer struct{ payload payload }

// Unmarshal returns the newest frame in a payload, as a slice of it.
func (d *SampleDepacketizer) Unmarshal(payload []byte) ([]byte, error) {
	if len(payload) == 0 {
		return nil, ErrFormat
	}
	if err := d.payload.parse(payload); err != nil {
		return nil, err
	}
	last := &d.payload.blocks[len(d.payload.blocks)-1]
	for i := range d.payload.blocks {
		if d.payload.blocks[i].talker != last.talker {
			return nil, ErrSeveralTalkers
		}
	}
	return last.frames[last.count-1], nil
}

// IsPartitionHead is true, since no frame spans packets.
func (*SampleDepacketizer) IsPartitionHead([]byte) bool { return true }

// IsPartitionTail is true, since no frame spans packets.
func (*SampleDepacketizer) IsPartitionTail(bool, []byte) bool { return true }

package rtpcodec_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/klms-voice/klms/rtpcodec"
)

func TestSampleDepacketizer(t *testing.T) {
	for _, c := range []struct {
		payload, frame []byte
		err            error
	}{
		{[]byte{0x75, 0xaa, 0xbb}, []byte{0xaa, 0xbb}, nil},
		{[]byte{0x0d, 0x10, 7, 1, 0xaa, 0xbb, 0xcc}, []byte{0xbb, 0xcc}, nil},
		{[]byte{0x0d, 0x82, 7, 1, 0xaa, 0x03, 9, 0xbb}, nil, rtpcodec.ErrSeveralTalkers},
		{[]byte{0x0d, 0x82}, nil, rtpcodec.ErrMalformed},
		{nil, nil, rtpcodec.ErrFormat},
	} {
		if frame, err := new(rtpcodec.SampleDepacketizer).Unmarshal(c.payload); !bytes.Equal(frame, c.frame) || !errors.Is(err, c.err) {
			t.Errorf("%x: got %x, %v", c.payload, frame, err)
		}
	}
}

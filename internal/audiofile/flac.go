package audiofile

import (
	"errors"
	"fmt"
	"io"

	"github.com/mewkiz/flac"
)

type flacSource struct {
	stream *flac.Stream
	read   uint64 // samples per channel
}

func openFLAC(in io.Reader) (source, error) {
	stream, err := flac.New(in)
	if err != nil {
		return source{}, fmt.Errorf("FLAC header is damaged: %w", err)
	}
	if depth := stream.Info.BitsPerSample; depth > 24 {
		return source{}, fmt.Errorf("%d-bit FLAC is not supported: save it with 24 bits, or as WAV", depth)
	}
	f := &flacSource{stream: stream}
	return source{int(stream.Info.SampleRate), int64(stream.Info.NSamples), f.next}, nil
}

func (f *flacSource) next(dst []float32) ([]float32, error) {
	info := f.stream.Info
	if info.NSamples > 0 && f.read >= info.NSamples {
		return nil, io.EOF // Tags may follow the audio.
	}
	frame, err := f.stream.Next()
	if errors.Is(err, io.EOF) && info.NSamples == 0 {
		return nil, io.EOF
	}
	if err == nil {
		frame.BitsPerSample = info.BitsPerSample // A frame may leave it out.
		err = frame.Parse()
	}
	if err != nil {
		return nil, fmt.Errorf("FLAC audio is damaged or cut short at %.2f s: %s",
			float64(f.read)/float64(info.SampleRate), err.Error()) // Not wrapped: io.EOF would pass for a clean end.
	}
	scale := float64(len(frame.Subframes) << (info.BitsPerSample - 1))
	for i := range int(frame.BlockSize) {
		var sum float64
		for _, channel := range frame.Subframes {
			sum += float64(channel.Samples[i])
		}
		dst = append(dst, float32(sum/scale))
	}
	f.read += uint64(frame.BlockSize)
	return dst, nil
}

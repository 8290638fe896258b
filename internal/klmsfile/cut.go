package klmsfile

import "github.com/klms-voice/klms/codec"

const (
	// searchSteps halvings settle a Cutter's mean to a thousandth of a byte.
	searchSteps = 18
	// CutReplays is the most times that Cut replays a stream.
	CutReplays = searchSteps + 2
)

// Truncate returns the stream with at most so many layers in every frame.
func (s Stream) Truncate(layers int) Stream {
	whole := s.Replay
	s.Replay = func(visit Visitor) error {
		return whole(func(frame []byte) error { return visit(codec.Truncate(frame, layers)) })
	}
	return s
}

// Cut returns the stream as a server would cut it, at the highest mean payload
// rate that it finds at or below kbps. It never goes below the core.
//
// A Cutter cannot see the end coming, and gets nothing for pauses, so its
// setting is searched: each try replays the stream.
func (s Stream) Cut(kbps float64) (Stream, error) {
	if rate, err := s.Kbps(); err != nil || rate <= kbps {
		return s, err
	}
	best := s.Truncate(codec.CoreLayers)
	bestRate, err := best.Kbps()
	if err != nil || bestRate >= kbps {
		return best, err
	}
	low, high := float32(0), float32(codec.MaxFrameBytes)
	for range searchSteps {
		middle := (low + high) / 2
		cut := s.throughCutter(middle)
		rate, err := cut.Kbps()
		switch {
		case err != nil:
			return s, err
		case rate > kbps:
			high = middle
		case rate > bestRate:
			low, best, bestRate = middle, cut, rate
		default:
			low = middle
		}
	}
	return best, nil
}

func (s Stream) throughCutter(meanBytes float32) Stream {
	whole := s.Replay
	s.Replay = func(visit Visitor) error {
		var cutter codec.Cutter
		return whole(func(frame []byte) error {
			if len(frame) > 0 {
				frame = cutter.Cut(frame, meanBytes)
			}
			return visit(frame)
		})
	}
	return s
}

package simulate

import (
	"errors"
	"io"
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/link"
	"github.com/klms-voice/klms/internal/pipeline"
	"github.com/klms-voice/klms/internal/room"
	"github.com/klms-voice/klms/jitter"
	"github.com/klms-voice/klms/rtpcodec"
)

const (
	// DefaultRTT is the round trip between the server and the listener.
	DefaultRTT = 100 * time.Millisecond
	// MaxRTT keeps a frame's delay within the 5.12 s after which its number wraps.
	MaxRTT = 4 * time.Second
	// MaxJitter does so too.
	MaxJitter = 2 * time.Second

	samplePeriod = time.Second / codec.SampleRate
	// patience is how much output is held back in wait for a first frame of speech.
	patience = 10 * codec.SampleRate
)

// Options describe a run from one talker to one listener.
type Options struct {
	// Link is the listener's downlink. Its Delay is half the round trip.
	Link    link.Config
	CapKbps float64
	DTX     bool
	// Override, if set, may change each of the server's plans.
	Override func(rtpcodec.Plan) rtpcodec.Plan
}

// NoProtection is an Override that takes away the parity.
func NoProtection(plan rtpcodec.Plan) rtpcodec.Plan {
	plan.Parity, plan.Spread = 0, 0
	return plan
}

// A Result describes a run. The rates are of all that the server sent.
type Result struct {
	PayloadKbps float64 `json:"payload_kbps"`
	WireKbps    float64 `json:"wire_kbps"`
	// LostPercent is of the packets, before any recovery.
	LostPercent float64 `json:"lost_percent"`
	// MeanDelayMs is from a sample's capture to its playout, less half the round trip.
	MeanDelayMs      float64 `json:"mean_delay_ms"`
	RecoveredPercent float64 `json:"recovered_percent"`
	ConcealedPercent float64 `json:"concealed_percent"`
}

// Run sends audio through a call. read fills a frame, or gives fewer samples and
// then io.EOF. write is given as many samples as were read, without the starting delay.
func Run(read func([]int16) (int, error), write func([]int16) error, options Options) (Result, error) {
	r := run{read: read, write: write, skip: -1, network: options.Link.Delay}
	call := NewCall(room.Options{Override: options.Override})
	talker := call.Join(PartyOptions{Microphone: r.microphone, Encoder: codec.EncoderOptions{DTX: options.DTX}})
	listener := call.Join(PartyOptions{
		Speaker:  func(pcm []int16) { r.heard = append(r.heard, pcm...) },
		Receiver: pipeline.ReceiverOptions{OnPlay: r.onPlay}, Downlink: options.Link,
	})
	listener.Member.SetCap(options.CapKbps)
	for !r.spoken() || r.written < r.samples {
		if err := errors.Join(call.Advance(codec.FrameDuration), r.err); err != nil {
			return Result{}, err
		}
		if r.spoken() {
			talker.Member.Leave(call.Now())
		}
		if err := r.flush(); err != nil {
			return Result{}, err
		}
	}
	return r.result(listener.Downlink.Stats(), listener.Receiver.Stats()), nil
}

// RunPCM is Run on audio in memory.
func RunPCM(in []int16, options Options) (out []int16, result Result, err error) {
	read := func(pcm []int16) (int, error) {
		if len(in) == 0 {
			return 0, io.EOF
		}
		n := copy(pcm, in)
		in = in[n:]
		return n, nil
	}
	result, err = Run(read, func(pcm []int16) error { out = append(out, pcm...); return nil }, options)
	return out, result, err
}

type run struct {
	read    func([]int16) (int, error)
	write   func([]int16) error
	network time.Duration
	err     error

	frames, samples int64 // captured, and read
	ended           bool
	heard           []int16 // and not yet written
	skip            int     // samples of starting delay still to drop, or -1 until known
	written         int64
	played          int64
	delays          time.Duration // summed over those played
}

// spoken reports whether the whole input has come out of the encoder.
func (r *run) spoken() bool {
	return r.ended && r.frames*codec.FrameSamples >= r.samples+codec.Delay
}

func (r *run) microphone(pcm []int16) bool {
	clear(pcm)
	if !r.ended {
		n, err := r.read(pcm)
		r.samples += int64(n)
		if r.ended = err != nil; !errors.Is(err, io.EOF) {
			r.err = err
		}
	}
	if r.spoken() {
		return false
	}
	r.frames++
	return true
}

func (r *run) onPlay(_ uint16, number int64, at time.Duration) {
	frame := r.frames - int64(uint8(r.frames-number))
	delay := at - time.Duration(frame)*codec.FrameDuration + codec.Delay*samplePeriod
	r.played++
	r.delays += delay - r.network
	if r.skip < 0 {
		r.skip = int(delay / samplePeriod)
	}
}

func (r *run) flush() error {
	if r.skip < 0 {
		if len(r.heard) < patience {
			return nil
		}
		r.skip = int((codec.FrameDuration+r.network+jitter.DefaultMinDelay+Step)/samplePeriod) + codec.Delay
	}
	skipped := min(r.skip, len(r.heard))
	r.skip -= skipped
	pcm := r.heard[skipped:]
	pcm = pcm[:min(int64(len(pcm)), r.samples-r.written)]
	r.written += int64(len(pcm))
	err := r.write(pcm)
	r.heard = append(r.heard[:0], r.heard[skipped+len(pcm):]...)
	return err
}

func (r *run) result(sent link.Stats, received pipeline.ReceiverStats) Result {
	milliseconds := r.frames * codec.FrameDuration.Milliseconds()
	if sent.Sent > 0 && sent.Lost == sent.Sent { // the listener never knew what it missed
		received.Frames, received.Concealed = r.frames, r.frames
	}
	return Result{
		PayloadKbps:      ratio(8*sent.PayloadBytes, milliseconds),
		WireKbps:         ratio(8*(sent.PayloadBytes+sent.Sent*rtpcodec.PacketOverhead), milliseconds),
		LostPercent:      ratio(100*sent.Lost, sent.Sent),
		MeanDelayMs:      ratio(r.delays.Microseconds(), 1000*r.played),
		RecoveredPercent: ratio(100*received.Recovered, received.Frames),
		ConcealedPercent: ratio(100*received.Concealed, received.Frames),
	}
}

func ratio(a, b int64) float64 { return float64(a) / float64(max(b, 1)) }

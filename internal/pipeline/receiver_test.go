package pipeline_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/pipeline"
	"github.com/klms-voice/klms/internal/resample"
	"github.com/klms-voice/klms/internal/testframes"
	"github.com/klms-voice/klms/internal/testsignal"
	"github.com/klms-voice/klms/rtpcodec"
)

const ms = time.Millisecond

// A listener is a Receiver that is given one packet at a time, and notes what it plays.
type listener struct {
	*pipeline.Receiver
	t        *testing.T
	now      time.Duration
	played   []int64
	playedAt []time.Duration
	heard    func(pcm []int16)
	pcm      [160]int16
}

func newListener(t *testing.T, options pipeline.ReceiverOptions) *listener {
	l := &listener{t: t, heard: func([]int16) {}}
	options.OnPlay = func(_ uint16, number int64, at time.Duration) {
		l.played, l.playedAt = append(l.played, number), append(l.playedAt, at)
	}
	l.Receiver = pipeline.NewReceiver(options)
	return l
}

func (l *listener) wait(d time.Duration) {
	for end := l.now + d; l.now < end; l.now += 10 * ms {
		l.Read(l.now, l.pcm[:])
		l.heard(l.pcm[:])
	}
}

func (l *listener) push(packet rtpcodec.Packet) {
	if err := l.Push(l.now, packet); err != nil {
		l.t.Fatal(err)
	}
}

// take gives the listener a packet, and lets a frame's time pass.
func (l *listener) take(packet rtpcodec.Packet) {
	l.push(packet)
	l.wait(codec.FrameDuration)
}

func (l *listener) expect(played int, concealed, lost int64) {
	l.t.Helper()
	l.wait(500 * ms)
	stats := l.Stats()
	if len(l.played) != played || !slices.IsSorted(l.played) || stats.Concealed != concealed || stats.PacketsLost != lost {
		l.t.Errorf("played %v, %+v; want %d played, %d concealed, %d lost", l.played, stats, played, concealed, lost)
	}
}

func plain(sequence, frameNumber int, frame []byte) rtpcodec.Packet {
	return rtpcodec.Packet{
		Sequence: uint16(sequence), Timestamp: uint32(frameNumber * rtpcodec.FrameTicks),
		Payload: rtpcodec.Payloader{}.Payload(1200, frame)[0],
	}
}

func speech(sequence, frameNumber int) rtpcodec.Packet {
	return plain(sequence, frameNumber, testframes.Speech(frameNumber))
}

func TestReorderingAcrossTheWrap(t *testing.T) {
	l := newListener(t, pipeline.ReceiverOptions{})
	for _, n := range []int{-2, 0, -1, 1} { // 65534, 0, 65535, 1, and the timestamps likewise
		l.take(speech(n, n))
	}
	l.wait(100 * ms)
	if !slices.Equal(l.played, []int64{0, 1, 2, 3}) || l.Stats().Concealed > 0 || l.Stats().PacketsLost > 0 {
		t.Errorf("played %v, %+v", l.played, l.Stats())
	}
}

func TestOneLostPacket(t *testing.T) {
	l := newListener(t, pipeline.ReceiverOptions{})
	for n := 1; n <= 60; n++ {
		if n != 55 {
			l.push(speech(n, n))
		}
		l.wait(codec.FrameDuration)
	}
	l.expect(59, 1, 1)
	if took := l.playedAt[58] - l.playedAt[0]; took != 59*codec.FrameDuration {
		t.Errorf("playout took %v", took)
	}
}

func TestGapInTheSequence(t *testing.T) {
	for _, outage := range []time.Duration{17 * codec.FrameDuration, 0} {
		l := newListener(t, pipeline.ReceiverOptions{})
		for _, n := range []int{0, 1, 2, 20, 21, 22} {
			if n == 20 {
				l.wait(outage)
			}
			l.take(speech(n, n))
		}
		if l.wait(time.Second); !slices.Equal(l.played, []int64{0, 1, 2, 20, 21, 22}) {
			t.Errorf("after an outage of %v: played %v", outage, l.played)
		}
	}
}

func TestDuplicatesPlayOnce(t *testing.T) {
	l := newListener(t, pipeline.ReceiverOptions{})
	for n := range 20 {
		l.push(speech(n, n))
		l.push(speech(max(n-3, 0), max(n-3, 0)))
		l.take(speech(n, n))
	}
	l.expect(20, 0, 0)
}

func TestSenderRestarts(t *testing.T) {
	voice := testsignal.Speech(1, time.Second)
	for name, second := range map[string]rtpcodec.Packet{
		"same SSRC":             {Sequence: 12676, Timestamp: 3e9},
		"new SSRC":              {SSRC: 2, Sequence: 12676, Timestamp: 3e9},
		"an earlier timestamp":  {Sequence: 12676, Timestamp: 1e6 - 48000},
		"a sequence that is on": {Sequence: 21295, Timestamp: 3e9},
	} {
		l := newListener(t, pipeline.ReceiverOptions{})
		for _, packet := range []rtpcodec.Packet{{Sequence: 21294 - 49, Timestamp: 1e6}, second} {
			sender := pipeline.NewSender(codec.EncoderOptions{})
			for pcm := range slices.Chunk(voice, codec.FrameSamples) {
				var err error
				if packet.Payload, err = sender.Encode(pcm); err != nil {
					t.Fatal(err)
				}
				l.take(packet)
				packet.Sequence++
				packet.Timestamp += rtpcodec.FrameTicks
			}
		}
		if l.expect(100, 0, 0); len(l.played) == 100 && l.playedAt[50] > time.Second+100*ms {
			t.Errorf("%s: audio resumed at %v", name, l.playedAt[50])
		}
	}
}

func TestPaddingIsNotLoss(t *testing.T) {
	l := newListener(t, pipeline.ReceiverOptions{})
	for n := range 50 {
		l.push(speech(2*n, n))
		l.take(rtpcodec.Packet{Sequence: uint16(2*n + 1)})
	}
	l.expect(50, 0, 0)
}

func TestDTXIsComfortNoise(t *testing.T) {
	l := newListener(t, pipeline.ReceiverOptions{})
	for n := range 10 {
		l.take(speech(n, n))
	}
	l.take(plain(10, 10, testframes.Silence()))
	l.wait(500 * ms)
	silent := 0
	l.heard = func(pcm []int16) {
		if slices.Max(pcm) == 0 {
			silent++
		}
	}
	l.wait(480 * ms)
	if silent > 0 {
		t.Errorf("%d of the pause's reads had no comfort noise", silent)
	}
	for n := range 10 {
		l.take(speech(11+n, 60+n))
	}
	if l.expect(20, 0, 0); l.playedAt[10]-l.playedAt[0] != 60*codec.FrameDuration {
		t.Errorf("the pause changed its length: %v", l.playedAt)
	}
}

func TestGapWithoutDescriptorIsNotLoss(t *testing.T) {
	l := newListener(t, pipeline.ReceiverOptions{})
	for n := range 20 {
		if n == 10 {
			l.wait(time.Second)
		}
		l.take(speech(n, n+n/10*50))
	}
	l.expect(20, 0, 0)
}

func TestDTXGapsDoNotDrift(t *testing.T) {
	t.Parallel()
	const rate, cycle, length = 8000, 21, 45 * time.Minute // frames in a cycle: 420 ms
	l := newListener(t, pipeline.ReceiverOptions{NoDecode: true})
	resampler, err := resample.New(codec.SampleRate, rate)
	if err != nil {
		t.Fatal(err)
	}
	var in, out []float32
	samples := 0
	l.heard = func(pcm []int16) {
		in = resample.AppendFloat(in[:0], pcm)
		out = resampler.Process(out[:0], in)
		samples += len(out)
	}
	for n := 0; l.now < length; n++ {
		l.take(speech(2*n, cycle*n))
		l.take(plain(2*n+1, cycle*n+1, testframes.Silence()))
		l.wait((cycle - 2) * codec.FrameDuration)
	}
	last := len(l.played) - 1
	drift := l.playedAt[last] - l.playedAt[0] - time.Duration(last*cycle)*codec.FrameDuration
	if want := int(l.now / (time.Second / rate)); samples != want || drift != 0 || l.Stats().Concealed > 0 {
		t.Errorf("%d samples, want %d; %v of drift; %+v", samples, want, drift, l.Stats())
	}
}

func TestLoudTalkersDoNotWrapAround(t *testing.T) {
	l := newListener(t, pipeline.ReceiverOptions{})
	encoder, packetizer := codec.NewEncoder(codec.EncoderOptions{}), rtpcodec.NewPacketizer()
	var peak, last, steepest float64
	l.heard = func(pcm []int16) {
		for _, s := range pcm {
			peak, steepest, last = max(peak, float64(s)), max(steepest, math.Abs(float64(s)-last)), float64(s)
		}
	}
	pcm := make([]int16, codec.FrameSamples)
	for i := range pcm {
		pcm[i] = int16(20000 * math.Sin(2*math.Pi*float64(i)/160))
	}
	for n := range 50 {
		frame, err := encoder.Encode(nil, pcm)
		if err != nil {
			t.Fatal(err)
		}
		for talker := range uint16(3) {
			packetizer.Add(l.now, talker+1, int64(n), frame)
		}
		l.take(rtpcodec.Packet{Sequence: uint16(n), Timestamp: rtpcodec.Timestamp(l.now), Payload: packetizer.Next(l.now, nil)})
	}
	if peak < 30000 || steepest > 30000 {
		t.Errorf("the mix peaks at %v, with a step of %v", peak, steepest)
	}
}

func TestNothingIsAllocatedPerFrame(t *testing.T) {
	voice := testsignal.Speech(1, 2*time.Second)
	sender, receiver := pipeline.NewSender(codec.EncoderOptions{DTX: true}), pipeline.NewReceiver(pipeline.ReceiverOptions{})
	out := make([]int16, codec.FrameSamples)
	var packet rtpcodec.Packet
	var now time.Duration
	allocations := testing.AllocsPerRun(5, func() {
		for i := 0; i < len(voice); i += codec.FrameSamples {
			now += codec.FrameDuration
			if packet.Payload, _ = sender.Encode(voice[i:][:codec.FrameSamples]); len(packet.Payload) > 0 {
				packet.Sequence, packet.Timestamp = packet.Sequence+1, rtpcodec.Timestamp(now)
				_ = receiver.Push(now, packet)
			}
			receiver.Read(now, out)
			receiver.Feedback(now)
		}
	})
	if allocations > 0 || receiver.Stats().Frames < 100 {
		t.Errorf("%v allocations, %+v", allocations, receiver.Stats())
	}
}

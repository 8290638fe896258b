package web

import (
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/codec/codectest"
	"github.com/klms-voice/klms/internal/link"
	"github.com/klms-voice/klms/internal/resample"
	"github.com/klms-voice/klms/internal/testsignal"
	"github.com/klms-voice/klms/rtpcodec"
	"github.com/klms-voice/klms/server/web/internal/bridge"
)

// At the codec's own rate nothing is resampled, so the two must agree to the bit.
const step = codec.FrameSamples

func TestShippedModuleRunsACallAsNativeCodeDoes(t *testing.T) {
	shipped := newModule(t)
	shipped.call("startSender", codec.SampleRate)
	shipped.call("startReceiver", codec.SampleRate)
	sender, err := bridge.NewSender(codec.SampleRate)
	require.NoError(t, err)
	receiver, err := bridge.NewReceiver(codec.SampleRate)
	require.NoError(t, err)

	plan := func(plan rtpcodec.Plan) {
		message := plan.Append(nil)
		require.NoError(t, sender.Control(message))
		shipped.call("control", shipped.write(message))
	}
	changes := map[int]func(){
		50: func() {
			sender.SetBackward(true)
			shipped.call("setBackward", true)
		},
		100: func() {
			sender.SetBackward(false)
			shipped.call("setBackward", false)
			plan(rtpcodec.Plan{LinkKbps: 24, ExtraFrames: 1})
		},
		150: func() {
			receiver.SetABWE(false)
			shipped.call("setABWE", false)
		},
		200: func() {
			plan(rtpcodec.Plan{Parity: 1, Spread: 0b111})
			receiver.Impair(link.Config{Loss: 0.25, Kbps: 90})
			shipped.call("impair", 0.25, 90.0)
		},
		// Collections suspend and resume goroutines, which the build's rewriting of jumps must allow.
		300: func() {
			const garbageBytes = 64 << 20
			for range garbageBytes / unsafe.Sizeof(codec.Decoder{}) {
				shipped.call("startDecoder")
			}
			require.Less(t, int(shipped.instance.Memory().Size()), garbageBytes/2, "the module collected no garbage")
		},
	}

	speech := resample.AppendFloat(nil, testsignal.Speech(1, 8*time.Second))
	played := make([]float32, step)
	sequence, reports := 0, 0
	for frame := range len(speech) / step {
		if change := changes[frame]; change != nil {
			change()
		}
		seconds := float64(frame) * codec.FrameDuration.Seconds()
		now := bridge.Time(seconds)

		said := speech[frame*step:][:step]
		payload, err := sender.Encode(said)
		require.NoError(t, err)
		copy(shipped.samples(step), said)
		require.Equal(t, string(payload), string(shipped.read(shipped.call("encode", step))), stale)

		if len(payload) > 0 {
			sequence++
			timestamp := frame * rtpcodec.FrameTicks
			require.NoError(t, receiver.Push(now, rtpcodec.Packet{SSRC: 7, Sequence: uint16(sequence), Timestamp: uint32(timestamp), Payload: payload}))
			shipped.call("push", seconds, 7, sequence, timestamp, shipped.write(payload))
		}
		receiver.Play(now, played)
		shipped.call("play", seconds, step)
		require.Equal(t, played, shipped.samples(step), stale)

		report := receiver.Feedback(now)
		require.Equal(t, string(report), string(shipped.read(shipped.call("feedback", seconds))), stale)
		reports += min(len(report), 1)

		shipped.call("updateStatus", seconds)
		require.Equal(t, receiver.Status(now), view[bridge.Status](shipped, "statusAddress", 1)[0], stale)
	}

	stats := receiver.Stats()
	require.Positive(t, min(int64(reports), stats.Recovered, stats.Concealed), "the call missed part of the pipeline: %+v", stats)
}

func TestShippedModuleDecodesTheGoldenVectors(t *testing.T) {
	shipped, vectors := newModule(t), codectest.Vectors()
	require.NotEmpty(t, vectors)
	for _, v := range vectors {
		shipped.call("startDecoder")
		var pcm []int16
		for _, frame := range v.Frames {
			shipped.call("decode", shipped.write(frame), frame == nil)
			pcm = resample.AppendPCM(pcm, shipped.samples(step))
		}
		require.Equal(t, v.SHA256, codectest.Hash(pcm), "%s: %s", v.Name, stale)
	}
}

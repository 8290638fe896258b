//go:build interop

package server_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/klms-voice/klms/bench/score"
	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/server"
)

// portsTaken counts the pairs that freePorts has tried.
var portsTaken atomic.Uint32

// freePorts returns a port for RTP, whose neighbour is free for ffmpeg's RTCP. Both lie
// below the ports that the system hands out, so that no other socket gets them meanwhile.
func freePorts() netip.AddrPort {
	const lowest = 21000
	free := func(port uint16) bool {
		socket, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(port)})
		return err == nil && socket.Close() == nil
	}
	for {
		if port := uint16(lowest + 2*portsTaken.Add(1)); free(port) && free(port+1) {
			return netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), port)
		}
	}
}

// In each case one ffmpeg talks into a room, and another records it.
func TestFFmpegOverRTP(t *testing.T) {
	for name, c := range map[string]struct{ encode, media string }{
		"PCMU": {"-af aresample=8000,asetnsamples=160 -c:a pcm_mulaw", "0"},
		"PCMA": {"-ar 8000 -c:a pcm_alaw", "8"}, // in its own, long packets
		"G722": {"-c:a g722", "9"},
		"opus": {"-c:a libopus -b:a 32k -payload_type 111", "111\na=rtpmap:111 opus/48000/2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in, out, folder := freePorts(), freePorts(), t.TempDir()
			s, err := server.New(server.Config{RTPLegs: []server.RTPLeg{
				{Room: "r", Codec: name, Listen: in, From: netip.AddrPortFrom(in.Addr(), 0)},
				{Room: "r", Codec: name, To: out},
			}})
			must(t, err)
			defer s.Close()
			ffmpeg := func(format string, args ...any) *exec.Cmd {
				command := exec.CommandContext(t.Context(), "ffmpeg", strings.Fields("-v error "+fmt.Sprintf(format, args...))...)
				command.Dir, command.Stderr = folder, os.Stderr
				return command
			}
			raw, err := binary.Append(nil, binary.LittleEndian, voice)
			description := fmt.Sprintf("v=0\nc=IN IP4 127.0.0.1\nm=audio %d RTP/AVP %s\n", out.Port(), c.media)
			must(t, err, os.WriteFile(filepath.Join(folder, "voice"), raw, 0o600), os.WriteFile(filepath.Join(folder, "room.sdp"), []byte(description), 0o600))

			talker := ffmpeg("-re -stream_loop -1 -f s16le -ar 16000 -i voice %s -f rtp rtp://%v", c.encode, in)
			must(t, talker.Start())
			t.Cleanup(func() { _ = talker.Wait() })
			eventually(t, "ffmpeg talks", func() bool { return s.Stats().PacketsIn > 25 })
			raw, err = ffmpeg("-protocol_whitelist file,udp,rtp -i room.sdp -t 3 -ar 16000 -ac 1 -f s16le -").Output()
			heard := make([]int16, len(raw)/2)
			must(t, err, binary.Read(bytes.NewReader(raw), binary.LittleEndian, heard))

			// The playout buffer may stretch the audio, so each piece is looked for by itself. Some are
			// missed, as the search prefers a louder place that is much like theirs.
			const piece = codec.SampleRate / 10
			var matched, loud int
			for got := range slices.Chunk(heard, piece) {
				if slices.Max(got) > 2000 {
					if loud++; score.LowBandSNR(got, score.Align(got, voice, len(voice)/2, len(voice)/2)) > 8 {
						matched++
					}
				}
			}
			if t.Logf("%d of %d loud pieces are the talker's", matched, loud); loud < 10 || matched < loud/4 || s.Stats().PacketsRejected > 0 {
				t.Errorf("%+v", s.Stats())
			}
		})
	}
}

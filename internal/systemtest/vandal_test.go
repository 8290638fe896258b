//go:build system && linux

package systemtest

import (
	"context"
	"encoding/binary"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/pion/rtcp"
	"github.com/pion/rtp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/internal/testframes"
	"github.com/klms-voice/klms/rtpcodec"
)

var vandalTime = flag.Duration("vandal", 45*time.Second, "how long TestMisbehavingClient lasts")

func TestMisbehavingClient(t *testing.T) {
	n := serve(t, "--max-rooms", "8", "--max-room-size", "6", "--max-handshakes", "20", "--max-participants", "26", "--max-joins-per-minute", "300")
	call := func(n *node, room string) (talker, listener *caller) {
		return dial(t, n.link(room), "Ada").talk(), dial(t, n.link(room), "Bo")
	}
	_, neighbour := call(n, "beside")
	talker, roommate := call(n, "shared")
	_, control := call(serve(t), "r")
	time.Sleep(time.Second)
	// Its own work is no load on a real server, so it yields the processor.
	vandal := start(t, "nice", "-n", "10", "env", roleName+"=vandal", self, n.address, n.mediaPort)

	// A second in which a call on another server suffers too shows only that this machine stalled.
	var concealed, frames, missed, played, stalls int
	seconds := int(vandalTime.Seconds())
	for range seconds {
		began, before, controlBefore := time.Now(), neighbour.Stats().Received, control.Stats().Received
		time.Sleep(time.Second)
		after := neighbour.Stats().Received
		if control.Stats().Received.Concealed > controlBefore.Concealed {
			stalls++
			continue
		}
		concealed, frames = concealed+int(after.Concealed-before.Concealed), frames+int(after.Frames-before.Frames)
		skipped, heard := roommate.missed(talker, began)
		missed, played = missed+skipped, played+heard
	}
	require.False(t, vandal.hasExited() || n.hasExited())
	vandal.kill()
	t.Logf("concealed %d of %d frames in the next room; missed %d of %d in the same room; the machine stalled in %d s; the server dropped %.0f packets and refused %.0f requests",
		concealed, frames, missed, played, stalls, n.metric("klms_packets_dropped_total"), n.metric("klms_refusals_total"))
	assert.Less(t, stalls, seconds/5)
	assert.Greater(t, min(frames, played), 48*(seconds-stalls))
	assert.Less(t, float64(concealed), 0.001*float64(frames))
	assert.Less(t, float64(missed), 0.001*float64(played))

	for _, told := range []string{
		"8 rooms", "6 participants", "20 unfinished handshakes", "26 participants", "300 joins a minute", "An offer is at most",
		signal.BadMessage, signal.BadOffer, signal.TooFast, "StatusMessageTooBig", "token is not valid",
	} {
		assert.True(t, strings.Contains(vandal.stdout.String(), told), "the client was never told %q", told)
	}
	for _, cause := range []string{"stray", "excess", "invalid"} {
		assert.Positive(t, n.metric(`klms_packets_dropped_total{cause="`+cause+`"}`), cause)
	}
}

// A vandal is a client with good links and no manners. It prints what the server tells it.
type vandal struct {
	context.Context
	address, media string
	offer          string
}

func beVandal(args []string) error {
	unused, offer, err := newPeer()
	if err != nil {
		return err
	}
	unused.close()
	v := vandal{context.Background(), args[0], "127.0.0.1:" + args[1], offer}
	v.fillTheServer()
	v.sendBadSignalling()
	flooder, err := connectPeer(v, linkAt(v.address, "shared"), nil)
	if err != nil {
		return err
	}
	go v.sendBadMedia(flooder)
	for { // soon past the limit on joins
		v.sendBadSignalling()
		time.Sleep(100 * time.Millisecond)
	}
}

func (v vandal) fillTheServer() {
	var sockets []*websocket.Conn
	hold := func(count int, room func(int) string) {
		for i := range count {
			if socket, err := openSocket(v, linkAt(v.address, room(i))); err == nil {
				sockets = append(sockets, socket)
			} else {
				fmt.Println(err)
			}
		}
	}
	hold(30, func(i int) string { return strconv.Itoa(i % 10) })
	for range 2 {
		hold(10, func(int) string { return "0" })
		for _, socket := range sockets {
			_ = socket.Close(websocket.StatusNormalClosure, "")
		}
		time.Sleep(200 * time.Millisecond)
		for range 7 {
			if p, err := connectPeer(v, linkAt(v.address, "full"), nil); err == nil {
				defer p.close()
			} else {
				fmt.Println(err)
			}
		}
		hold(10, func(int) string { return "0" })
	}
	for _, socket := range sockets {
		_ = socket.CloseNow()
	}
}

func (v vandal) sendBadSignalling() {
	join := func(offer string) string { return fmt.Sprintf(`{"type":"join","sdp":%q}`, offer) }
	good := join(v.offer)
	for _, messages := range [][]string{
		{`{"type":`}, {strings.Repeat("[", 30000)}, {strings.Repeat(" ", 100000)}, {string(noise(200))},
		{join("v=0")}, {join(mangleLines(v.offer))}, {join(mangleLines(v.offer))},
		{join(v.offer + strings.Repeat("m=audio 9 UDP/TLS/RTP/SAVPF 96\r\na=rtpmap:96 KLMS/48000/2\r\n", 400))},
		{join(v.offer + strings.Repeat("a=ssrc:1 cname:x\r\na=rtcp-fb:96 nack\r\n", 700))},
		{good, `{"type":"cap","kbps":1e308}`, `{"type":"cap","kbps":-1}`, `{"type":"remove","id":1}`, `{"type":"pin","id":1e9}`},
		append([]string{good}, strings.Fields(strings.Repeat(`{"type":"echo","on":true} {"type":"microphone","muted":true} `, 300))...),
	} {
		v.converse(messages)
	}
	_, err := openSocket(v, linkAt(v.address, "shared")+"x")
	fmt.Println(err)

	_, token, _ := strings.Cut(linkAt(v.address, "shared"), signal.TokenFragment)
	for _, body := range []string{strings.Repeat("a", 100000), mangleLines(v.offer)[20:]} {
		request, _ := http.NewRequestWithContext(v, http.MethodPost, "http://"+v.address+"/whip/shared", strings.NewReader(body))
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/sdp"}}
		if response, err := web.Do(request); err == nil {
			answer := make([]byte, 200)
			_, _ = response.Body.Read(answer)
			_ = response.Body.Close()
			fmt.Printf("%s\n", answer)
		}
	}
}

func (v vandal) converse(messages []string) {
	ctx, cancel := context.WithTimeout(v, 200*time.Millisecond)
	defer cancel()
	socket, err := openSocket(ctx, linkAt(v.address, "shared"))
	if err != nil {
		fmt.Println(err)
		return
	}
	defer func() { _ = socket.CloseNow() }()
	for _, text := range messages {
		_ = socket.Write(ctx, websocket.MessageText, []byte(text)) // the server may hang up first
	}
	var reply signal.Message
	for err == nil && reply.Code == "" {
		err = wsjson.Read(ctx, socket, &reply)
	}
	fmt.Println(reply.Code, err)
}

// sendBadMedia sends six packets each millisecond, where a talker sends one in 20.
func (v vandal) sendBadMedia(p *peer) {
	server, _ := net.ResolveUDPAddr("udp", v.media) // it is an IP address
	stranger, _ := net.Dial("udp", v.media)
	report, _ := rtcp.Marshal([]rtcp.Packet{
		&rtcp.ReceiverReport{Reports: []rtcp.ReceptionReport{{SSRC: 1}}}, &rtcp.TransportLayerNack{MediaSSRC: 2, Nacks: []rtcp.NackPair{{}}},
	})
	for n := 0; sleep(v, time.Millisecond); n++ {
		payload := rtpcodec.Payloader{}.Payload(1200, testframes.Speech(n))[0]
		header := &rtp.Header{Version: 2, PayloadType: payloadType, SSRC: rand.N[uint32](4), SequenceNumber: uint16(n), Timestamp: uint32(n * rtpcodec.FrameTicks)}
		if n%16 == 0 {
			header.PayloadType, header.Timestamp, header.Padding = rand.N[uint8](128), rand.Uint32(), true
		}
		p.track.write(header, [][]byte{payload, mangle(payload), noise(rand.N(1400)), noise(3000)}[rand.N(4)])
		raw := rtcp.RawPacket(append(report[:8:8], mangle(report[8:])...))
		_ = p.WriteRTCP([]rtcp.Packet{&raw})

		// Unencrypted, these start as STUN, DTLS and RTP do.
		garbage := noise(20 + rand.N(2000))
		garbage[0] = []byte{0, 23, 128}[n%3]
		binary.BigEndian.PutUint32(garbage[4:], 0x2112a442)
		_, _ = p.udp.WriteToUDP(garbage, server)
		for range 3 {
			_, _ = stranger.Write(garbage)
		}
		if n%50 == 0 {
			if tcp, err := net.Dial("tcp", v.media); err == nil {
				_, _ = tcp.Write(garbage)
				time.AfterFunc(10*time.Second, func() { _ = tcp.Close() })
			}
		}
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(rand.Uint32())
	}
	return data
}

func mangle(data []byte) []byte {
	changed := append([]byte{}, data[:1+rand.N(len(data))]...)
	changed[rand.N(len(changed))] = byte(rand.Uint32())
	return changed
}

func mangleLines(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\r\n")
	i := 4 + rand.N(len(lines)-4)
	lines[i] = strings.ToValidUTF8(lines[i][:rand.N(len(lines[i]))], "")
	return strings.Join(lines, "\r\n") + "\r\n"
}

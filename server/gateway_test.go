package server_test

import (
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket/wsjson"
	"github.com/pion/rtcp"
	"github.com/pion/rtp"
	"github.com/pion/webrtc/v3"

	"github.com/klms-voice/klms/client"
	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/internal/stock"
	"github.com/klms-voice/klms/server"
	"github.com/klms-voice/klms/server/token"
)

// A phone talks and listens in a stock codec.
type phone struct {
	t           *testing.T
	codec       *stock.Codec
	loud, quiet atomic.Int64 // frames heard
}

// talk sends speech in real time until the test ends.
func (p *phone) talk(write func(*rtp.Packet)) {
	go func() {
		encoder, source, pcm := p.codec.NewEncoder(), new(loop), make([]int16, codec.FrameSamples)
		packet := &rtp.Packet{Header: rtp.Header{Version: 2, PayloadType: p.codec.PayloadType, SSRC: 1}}
		for tick := time.Tick(codec.FrameDuration); p.t.Context().Err() == nil; <-tick {
			_, _ = source.Read(pcm)
			packet.Payload, _ = encoder.Encode(nil, pcm)
			packet.SequenceNumber++
			packet.Timestamp += p.codec.Timestamp(codec.FrameDuration)
			write(packet)
		}
	}()
}

func (p *phone) listen(read func() (*rtp.Packet, error)) {
	decoder := p.codec.NewDecoder()
	for packet, err := read(); err == nil; packet, err = read() {
		if pcm, err := decoder.Decode(nil, packet.Payload); err == nil && slices.Max(pcm) > 500 {
			p.loud.Add(1)
		} else if err == nil {
			p.quiet.Add(1)
		}
	}
}

// grows waits for ten more frames.
func grows(count *atomic.Int64) func() bool {
	want := count.Load() + 10
	return func() bool { return count.Load() >= want }
}

// A webPhone is plain pion with one stock codec.
type webPhone struct {
	phone
	pc       *webrtc.PeerConnection
	offer    string
	track    *webrtc.TrackLocalStaticRTP
	reported atomic.Int64 // packets lost, by the server's reports
}

func newWebPhone(t *testing.T, c *stock.Codec, direction webrtc.RTPTransceiverDirection) *webPhone {
	capability := webrtc.RTPCodecCapability{MimeType: c.MimeType(), ClockRate: uint32(c.ClockRate), Channels: c.Channels}
	engine := new(webrtc.MediaEngine)
	must(t, engine.RegisterCodec(webrtc.RTPCodecParameters{RTPCodecCapability: capability, PayloadType: webrtc.PayloadType(c.PayloadType)}, webrtc.RTPCodecTypeAudio))
	pc := newPeerConnection(t, engine)
	p := &webPhone{phone: phone{t: t, codec: c}, pc: pc}
	pc.OnTrack(func(track *webrtc.TrackRemote, _ *webrtc.RTPReceiver) {
		p.listen(func() (*rtp.Packet, error) {
			packet, _, err := track.ReadRTP()
			return packet, err
		})
	})
	transceiver, err := pc.AddTransceiverFromKind(webrtc.RTPCodecTypeAudio, webrtc.RTPTransceiverInit{Direction: direction})
	must(t, err)
	if sender := transceiver.Sender(); sender != nil {
		p.track, err = webrtc.NewTrackLocalStaticRTP(capability, "a", "s")
		must(t, err, sender.ReplaceTrack(p.track))
		go p.readReports(sender)
	}
	offer, err := pc.CreateOffer(nil)
	must(t, err, pc.SetLocalDescription(offer))
	p.offer = offer.SDP
	return p
}

func (p *webPhone) readReports(sender *webrtc.RTPSender) {
	for packets, _, err := sender.ReadRTCP(); err == nil; packets, _, err = sender.ReadRTCP() {
		if report, ok := packets[0].(*rtcp.ReceiverReport); ok {
			p.reported.Store(int64(report.Reports[0].TotalLost))
		}
	}
}

func (p *webPhone) accept(answer string) {
	p.t.Helper()
	must(p.t, p.pc.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeAnswer, SDP: answer}))
	eventually(p.t, "it connects", func() bool { return p.pc.ConnectionState() == webrtc.PeerConnectionStateConnected })
}

func (p *webPhone) speak() { p.talk(func(packet *rtp.Packet) { _ = p.track.WriteRTP(packet) }) }

func TestStockClientsJoinByWebSocket(t *testing.T) {
	for _, c := range stock.Codecs {
		t.Run(c.Name, func(t *testing.T) {
			s := newSite(t, server.Config{})
			native, p := s.dial("r", client.Options{}), newWebPhone(t, c, webrtc.RTPTransceiverDirectionSendrecv)
			conn, welcome := s.join(nil, "", p.offer)
			p.accept(welcome.SDP)
			p.speak()
			eventually(t, "it is heard", native.hasHeard(200*time.Millisecond))
			eventually(t, "it is sent a mix", grows(&p.quiet))
			if p.loud.Load() > 0 {
				t.Error("it heard itself")
			}
			must(t, wsjson.Write(t.Context(), conn, signal.Message{Type: signal.Echo, On: true}))
			eventually(t, "it hears its echo", grows(&p.loud))
			_ = conn.CloseNow()
			eventually(t, "its streams are given back", func() bool { return s.Stats().Transcodes == 0 })
		})
	}
}

// ask makes a request, and returns the response with its body.
func ask(t *testing.T, method, url string, header http.Header, body string) (response http.Response, text string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	must(t, err)
	request.Close = true
	request.Header.Set("Content-Type", "application/sdp")
	maps.Copy(request.Header, header)
	r, err := http.DefaultClient.Do(request)
	must(t, err)
	defer r.Body.Close()
	data, err := io.ReadAll(r.Body)
	must(t, err)
	return *r, string(data)
}

func (p *webPhone) post(url string, header http.Header) http.Header {
	p.t.Helper()
	response, answer := ask(p.t, http.MethodPost, url, header, p.offer)
	if response.StatusCode != http.StatusCreated || response.Header.Get("Content-Type") != "application/sdp" {
		p.t.Fatal(response.Status, answer)
	}
	p.accept(answer)
	return response.Header
}

func TestWHIPToWHEPAndDeleteAfterAPreflight(t *testing.T) {
	s := newSite(t, server.Config{Secret: secret})
	mounted := httptest.NewServer(http.StripPrefix("/voice", s))
	defer mounted.Close()
	header := bearer(sign(t, "två", token.Talk, token.Listen))
	header.Set("Origin", "https://site.example")
	talker := newWebPhone(t, stock.Opus, webrtc.RTPTransceiverDirectionSendonly)
	listener := newWebPhone(t, stock.PCMA, webrtc.RTPTransceiverDirectionRecvonly)
	created := []http.Header{talker.post(mounted.URL+"/voice/whip/två", header), listener.post(mounted.URL+"/voice/whep/två", header)}
	talker.talk(func(packet *rtp.Packet) {
		if packet.SequenceNumber%10 != 0 {
			_ = talker.track.WriteRTP(packet)
		}
	})
	eventually(t, "the listener hears the talker", grows(&listener.loud))
	eventually(t, "the talker is told of its loss", func() bool { return talker.reported.Load() > 0 })

	for i, h := range created {
		location := h.Get("Location")
		if !strings.HasPrefix(location, "/voice/wh") || !strings.Contains(h.Get("Access-Control-Expose-Headers"), "Location") {
			t.Fatalf("a page cannot use the headers %v", h)
		}
		preflight, _ := ask(t, http.MethodOptions, mounted.URL+location, http.Header{"Origin": header["Origin"], "Access-Control-Request-Method": {"DELETE"}}, "")
		for name, want := range map[string]string{"Origin": "*", "Methods": "DELETE", "Headers": "Authorization"} {
			if preflight.StatusCode != http.StatusOK || !strings.Contains(preflight.Header.Get("Access-Control-Allow-"+name), want) {
				t.Errorf("the preflight got %s, %v", preflight.Status, preflight.Header)
			}
		}
		expect := func(method, path string, header http.Header, want int) {
			if response, text := ask(t, method, mounted.URL+path, header, ""); response.StatusCode != want {
				t.Errorf("%s %s: got %s %s, want %d", method, path, response.Status, text, want)
			}
		}
		expect(http.MethodPatch, location, header, http.StatusMethodNotAllowed)
		expect(http.MethodDelete, location, nil, http.StatusUnauthorized)
		expect(http.MethodDelete, location+"X", header, http.StatusNotFound)
		expect(http.MethodDelete, location, header, http.StatusOK)
		eventually(t, "the call has ended", func() bool { return s.Stats().Participants == 1-i })
		expect(http.MethodDelete, location, header, http.StatusNotFound)
	}
}

func TestWHIPRefusals(t *testing.T) {
	s := newSite(t, server.Config{Secret: secret})
	expired, err := token.Sign(secret, token.Grant{Room: "r", Rights: []string{token.Talk}, Expires: time.Now().Add(-time.Minute)})
	must(t, err)
	valid, offer := sign(t, "r", token.Talk), strings.ReplaceAll(browserOffer, "recvonly", "sendonly")
	asJSON := bearer(valid)
	asJSON.Set("Content-Type", "application/json")
	for _, c := range []struct {
		path   string
		header http.Header
		body   string
		want   int
		reason string
	}{
		{"/whip/r", nil, "not SDP", http.StatusUnauthorized, "token"},
		{"/whep/r", nil, "not SDP", http.StatusUnauthorized, "token"},
		{"/whip/r", bearer(expired), offer, http.StatusUnauthorized, "expired"},
		{"/whip/r", bearer(valid + "A"), offer, http.StatusUnauthorized, "not valid"},
		{"/whip/other", bearer(valid), offer, http.StatusUnauthorized, "another room"},
		{"/whep/r", bearer(valid), browserOffer, http.StatusForbidden, "listen"},
		{"/whip/r", asJSON, offer, http.StatusUnsupportedMediaType, "application/sdp"},
		{"/whip/r", bearer(valid), "not SDP", http.StatusBadRequest, "offer"},
		{"/whip/r", bearer(valid), browserOffer, http.StatusBadRequest, "direction"},
		{"/whip/r", bearer(valid), offer + "m=video 9 UDP/TLS/RTP/SAVPF 96\r\n", http.StatusBadRequest, "video"},
		{"/whip/r", bearer(valid), offer + strings.Repeat("a=x\r\n", 8000), http.StatusRequestEntityTooLarge, "32 KiB"},
		{"/whip/r?name=a%0Ab", bearer(valid), offer, http.StatusBadRequest, "one line"},
	} {
		if response, text := ask(t, http.MethodPost, s.url+c.path, c.header, c.body); response.StatusCode != c.want || !strings.Contains(text, c.reason) {
			t.Errorf("%s: got %s %s, want %d about %q", c.path, response.Status, text, c.want, c.reason)
		}
	}
	if stats := s.Stats(); stats.Participants > 0 || stats.Transcodes > 0 {
		t.Errorf("left behind: %+v", stats)
	}
}

func TestOpenServerKeepsOtherSitesFromWHEP(t *testing.T) {
	s := newSite(t, server.Config{})
	response, _ := ask(t, http.MethodPost, s.url+"/whep/r", http.Header{"Origin": {"https://site.example"}}, browserOffer)
	if response.StatusCode != http.StatusForbidden || response.Header.Get("Access-Control-Allow-Origin") != "" {
		t.Errorf("got %s, %v", response.Status, response.Header)
	}
}

func TestTranscodingLimitRefusesOnlyTheNewcomer(t *testing.T) {
	s := newSite(t, server.Config{Limits: server.Limits{Transcodes: 2}})
	talker := newWebPhone(t, stock.G722, webrtc.RTPTransceiverDirectionSendonly)
	location := talker.post(s.url+"/whip/r", nil).Get("Location")
	talker.speak()
	var listener *webPhone
	for range 3 { // they share an encoder
		listener = newWebPhone(t, stock.PCMU, webrtc.RTPTransceiverDirectionRecvonly)
		listener.post(s.url+"/whep/r", nil)
	}
	late := newWebPhone(t, stock.Opus, webrtc.RTPTransceiverDirectionRecvonly)
	const reason = "limit of 2 transcoded streams"
	if response, text := ask(t, http.MethodPost, s.url+"/whep/r", nil, late.offer); response.StatusCode != http.StatusServiceUnavailable || !strings.Contains(text, reason) {
		t.Errorf("got %s %s", response.Status, text)
	}
	if _, reply := s.join(nil, "", late.offer); reply.Code != signal.ServerFull || !strings.Contains(reply.Reason, reason) {
		t.Errorf("got %+v", reply)
	}
	eventually(t, "KLMS still gets in", s.dial("r", client.Options{}).hasHeard(100*time.Millisecond))
	eventually(t, "the call goes on", grows(&listener.loud))

	ask(t, http.MethodDelete, s.url+location, nil, "")
	eventually(t, "there is room again", func() bool { return s.Stats().Transcodes == 1 })
	late.post(s.url+"/whep/r", nil)
}

func loopbackSocket(t *testing.T) (*net.UDPConn, netip.AddrPort) {
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn, conn.LocalAddr().(*net.UDPAddr).AddrPort()
}

func TestRTPLeg(t *testing.T) {
	peer, peerAddress := loopbackSocket(t)
	stranger, _ := loopbackSocket(t)
	spare, listen := loopbackSocket(t)
	t.Parallel() // before the port is let go, so that nothing has long to take it
	_ = spare.Close()
	voice, err := server.New(server.Config{RTPLegs: []server.RTPLeg{{Room: "r", Name: "PBX", Codec: "pcmu", Listen: listen, From: peerAddress, To: peerAddress}}})
	must(t, err)
	web := httptest.NewServer(voice)
	t.Cleanup(func() { _ = voice.Close(); web.Close() })
	s, p := site{Server: voice, t: t, url: web.URL}, &phone{t: t, codec: stock.PCMU}
	go p.listen(func() (*rtp.Packet, error) {
		packet, buf := new(rtp.Packet), make([]byte, 1500)
		n, err := peer.Read(buf)
		return packet, errors.Join(err, packet.Unmarshal(buf[:n]))
	})
	talkFrom := func(conn *net.UDPConn) {
		p.talk(func(packet *rtp.Packet) {
			data, _ := packet.Marshal()
			_, _ = conn.WriteToUDPAddrPort(data, listen)
		})
	}
	native := s.dial("r", client.Options{})
	if name := native.Participants()[0].Name; name != "PBX" {
		t.Errorf("the leg is listed as %q", name)
	}

	talkFrom(stranger)
	eventually(t, "a stranger's packets are dropped", func() bool { return s.Stats().PacketsRejected > 10 })
	if s.Stats().PacketsIn > 0 {
		t.Error("a stranger was heard")
	}
	talkFrom(peer)
	eventually(t, "the leg is heard", native.hasHeard(200*time.Millisecond))
	if p.loud.Load() > 0 {
		t.Error("the leg heard itself")
	}
	native.talk()
	eventually(t, "the leg hears the room", grows(&p.loud))

	ask(t, http.MethodDelete, s.url+"/admin/rooms/r", nil, "")
	eventually(t, "the room is closed", func() bool { return s.Stats().Transcodes == 0 })
	eventually(t, "the leg is back", s.dial("r", client.Options{}).hasHeard(100*time.Millisecond))
}

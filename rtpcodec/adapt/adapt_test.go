package adapt_test

import (
	"bytes"
	"errors"
	"math"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pion/interceptor"
	"github.com/pion/interceptor/pkg/report"
	"github.com/pion/interceptor/pkg/twcc"
	"github.com/pion/rtcp"
	"github.com/pion/rtp"
	"github.com/pion/sdp/v3"

	"github.com/klms-voice/klms/codec"
	"github.com/klms-voice/klms/internal/link"
	"github.com/klms-voice/klms/internal/testframes"
	"github.com/klms-voice/klms/rtpcodec"
	"github.com/klms-voice/klms/rtpcodec/adapt"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A call is a server's and a subscriber's interceptors, with a modelled link from one to
// the other. It runs in virtual time.
type call struct {
	adapter *adapt.Adapter
	epoch   time.Time
	tracks  []interceptor.RTPWriter // whose SSRCs count from 1
	readers []interceptor.RTPReader
	// The subscriber's RTCP, and the server's.
	toServer, toSubscriber interceptor.RTCPReader
	inFlight               []byte
	frame                  int

	mu            sync.Mutex
	link          *link.Link
	onLink        map[uint32][]byte
	feedback      [][]byte
	senderReports []*rtcp.SenderReport
	depacketizers map[uint32]*rtpcodec.Depacketizer
	sentBytes     int
	tally
}

// A tally counts what the subscriber got.
type tally struct {
	frames, layers int
	delay          time.Duration
}

func newCall(t *testing.T, tracks int, transportWide bool) *call {
	c := &call{epoch: time.Now(), link: link.New(link.Config{}), onLink: map[uint32][]byte{}, depacketizers: map[uint32]*rtpcodec.Depacketizer{}}
	var ours, theirs interceptor.Registry
	ours.Add(must(report.NewSenderInterceptor()))
	c.adapter = must(adapt.Register(&ours))
	theirs.Add(must(report.NewReceiverInterceptor()))
	if transportWide {
		theirs.Add(must(twcc.NewSenderInterceptor()))
	}
	server, subscriber := must(ours.Build("")), must(theirs.Build(""))
	t.Cleanup(func() { _, _ = server.Close(), subscriber.Close() })

	read := func(buf []byte, a interceptor.Attributes) (int, interceptor.Attributes, error) {
		return copy(buf, c.inFlight), a, nil
	}
	c.toServer, c.toSubscriber = server.BindRTCPReader(interceptor.RTCPReaderFunc(read)), subscriber.BindRTCPReader(interceptor.RTCPReaderFunc(read))
	subscriber.BindRTCPWriter(interceptor.RTCPWriterFunc(func(packets []rtcp.Packet, _ interceptor.Attributes) (int, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.feedback = append(c.feedback, must(rtcp.Marshal(packets)))
		return 0, nil
	}))
	server.BindRTCPWriter(interceptor.RTCPWriterFunc(func(packets []rtcp.Packet, _ interceptor.Attributes) (int, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.senderReports = append(c.senderReports, packets[0].(*rtcp.SenderReport))
		c.send(0, must(rtcp.Marshal(packets)), 20)
		return 0, nil
	}))
	for i := range tracks {
		info := &interceptor.StreamInfo{
			SSRC: uint32(i + 1), MimeType: "audio/klms", ClockRate: rtpcodec.ClockRate,
			RTPHeaderExtensions: []interceptor.RTPHeaderExtension{{URI: sdp.TransportCCURI, ID: 5}},
		}
		c.depacketizers[info.SSRC] = new(rtpcodec.Depacketizer)
		c.readers = append(c.readers, subscriber.BindRemoteStream(info, interceptor.RTPReaderFunc(read)))
		c.tracks = append(c.tracks, server.BindLocalStream(info, interceptor.RTPWriterFunc(func(h *rtp.Header, payload []byte, _ interceptor.Attributes) (int, error) {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.sentBytes += len(payload)
			c.send(h.SSRC, must(rtp.Packet{Header: *h, Payload: payload}.Marshal()), len(payload))
			return 0, nil
		})))
	}
	return c
}

// send puts a packet on the link, where its Timestamp finds it again. RTCP has the SSRC 0.
func (c *call) send(ssrc uint32, data []byte, payloadBytes int) {
	key := uint32(len(c.onLink))
	c.onLink[key] = data
	c.link.Send(time.Since(c.epoch), rtpcodec.Packet{SSRC: ssrc, Timestamp: key, Payload: make([]byte, payloadBytes)})
}

// run publishes on every track, except the frames that skip picks, and tallies what came meanwhile.
func (c *call) run(d time.Duration, skip func(frame int) bool) tally {
	c.tally = tally{}
	for range d / codec.FrameDuration {
		for i, track := range c.tracks {
			header := &rtp.Header{Version: 2, SSRC: uint32(i + 1), SequenceNumber: uint16(c.frame), Timestamp: uint32(c.frame * rtpcodec.FrameTicks)}
			if skip == nil || !skip(c.frame) {
				must(track.Write(header, rtpcodec.Payloader{}.Payload(1200, testframes.Speech(c.frame+70*i))[0], nil))
			}
		}
		c.frame++
		for range 4 {
			time.Sleep(codec.FrameDuration / 4)
			c.deliver()
		}
	}
	return c.tally
}

func (c *call) deliver() {
	synctest.Wait() // for pion's reports
	now, buf := time.Since(c.epoch), make([]byte, 1500)
	c.mu.Lock()
	feedback := c.feedback
	c.feedback = nil
	var arrived []rtpcodec.Packet
	for _, p := range c.link.Arrivals(now) {
		arrived = append(arrived, rtpcodec.Packet{SSRC: p.SSRC, Payload: c.onLink[p.Timestamp]})
	}
	c.mu.Unlock()
	for _, c.inFlight = range feedback {
		_, _, _ = c.toServer.Read(buf, nil)
	}
	for _, p := range arrived {
		if c.inFlight = p.Payload; p.SSRC == 0 {
			_, _, _ = c.toSubscriber.Read(buf, nil)
			continue
		}
		_, _, _ = c.readers[p.SSRC-1].Read(buf, nil)
		var packet rtp.Packet
		must(0, packet.Unmarshal(p.Payload))
		for _, f := range must(c.depacketizers[p.SSRC].Push(now, rtpcodec.Packet{Sequence: packet.SequenceNumber, Timestamp: packet.Timestamp, Payload: packet.Payload})) {
			c.frames++
			c.layers += codec.Layers(f.Data)
			c.delay += now - time.Duration(packet.Timestamp/rtpcodec.FrameTicks)*codec.FrameDuration
		}
	}
}

func TestEachLinkGetsWhatItCarries(t *testing.T) {
	for name, c := range map[string]struct {
		link                 link.Config
		tracks               int
		transportWide        bool
		minLayers, maxLayers float64
		minShare             float64 // of the frames
		maxDelay             time.Duration
	}{
		"clean":                    {link.Config{}, 1, true, codec.MaxLayers, codec.MaxLayers, 0.985, 10 * time.Millisecond},
		"thin":                     {link.Config{Kbps: 50}, 1, true, 3, 8, 0.985, 70 * time.Millisecond},
		"thin, shared":             {link.Config{Kbps: 150}, 3, true, 3, 8, 0.985, 70 * time.Millisecond},
		"lossy":                    {link.Config{Loss: 0.05}, 1, true, 14, codec.MaxLayers, 0.985, 10 * time.Millisecond},
		"clean, receiver reports":  {link.Config{}, 1, false, codec.MaxLayers, codec.MaxLayers, 0.985, 10 * time.Millisecond},
		"thin, receiver reports":   {link.Config{Kbps: 50}, 1, false, 2, 8, 0.93, 120 * time.Millisecond},
		"shared, receiver reports": {link.Config{Kbps: 150}, 3, false, 2, 8, 0.93, 120 * time.Millisecond},
		"lossy, receiver reports":  {link.Config{Loss: 0.05}, 1, false, 14, codec.MaxLayers, 0.985, 10 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				call := newCall(t, c.tracks, c.transportWide)
				call.run(3*time.Second, nil)
				call.link.Set(c.link)
				call.run(10*time.Second, nil)
				got := call.run(20*time.Second, nil)
				share, layers := float64(got.frames)/float64(1000*c.tracks), float64(got.layers)/float64(got.frames)
				delay := got.delay / time.Duration(got.frames)
				t.Logf("%.1f %% of the frames, with %.1f layers, after %v", 100*share, layers, delay)
				if share < c.minShare || layers < c.minLayers || layers > c.maxLayers || delay > c.maxDelay {
					t.Fail()
				}
			})
		})
	}
}

func TestCapCutsAndSenderReportsCountWhatWasSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCall(t, 1, true)
		must(0, c.adapter.SetCap(1, 20))
		got := c.run(20*time.Second, nil)
		if kbps := float64(c.sentBytes) * 8 / 20e3; kbps < 18 || kbps > 20.2 || got.frames != 1000 || c.depacketizers[1].Stats().PacketsLost > 0 {
			t.Errorf("%d frames at %.1f kbit/s", got.frames, kbps)
		}
		time.Sleep(time.Second)
		synctest.Wait()
		last, stats := c.senderReports[len(c.senderReports)-1], must(c.adapter.Stats(1))
		if int(last.OctetCount) != c.sentBytes || last.PacketCount != 1000 || int(stats.PayloadBytes) != c.sentBytes {
			t.Errorf("%v and %+v, but %d bytes were sent", last, stats, c.sentBytes)
		}
	})
}

func TestPublishersLossIsNotTheSubscribers(t *testing.T) {
	for _, transportWide := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			c := newCall(t, 1, transportWide)
			c.run(10*time.Second, func(frame int) bool { return frame%10 == 5 })
			if stats := must(c.adapter.Stats(1)); stats.Plan != (rtpcodec.Plan{}) || c.depacketizers[1].Stats().PacketsLost != 50 {
				t.Errorf("%+v, and the subscriber saw %+v", stats, c.depacketizers[1].Stats())
			}
		})
	}
}

func TestOtherPacketsPassUntouchedAndStreamsAreForgotten(t *testing.T) {
	var registry interceptor.Registry
	adapter := must(adapt.Register(&registry))
	chain := must(registry.Build(""))
	var written []byte
	wire := interceptor.RTPWriterFunc(func(_ *rtp.Header, payload []byte, _ interceptor.Attributes) (int, error) {
		written = payload
		return 0, nil
	})
	opus := chain.BindLocalStream(&interceptor.StreamInfo{SSRC: 1, MimeType: "audio/opus"}, wire)
	klms := chain.BindLocalStream(&interceptor.StreamInfo{SSRC: 2, MimeType: rtpcodec.MimeType}, wire)
	must(0, adapter.SetCap(2, 1))
	whole := rtpcodec.Payloader{}.Payload(1200, testframes.Speech(9))[0]
	for _, c := range []struct {
		track   interceptor.RTPWriter
		payload []byte
	}{{opus, whole}, {klms, nil}, {klms, []byte{0x78, 1, 2}}} {
		if must(c.track.Write(&rtp.Header{}, c.payload, nil)); !bytes.Equal(written, c.payload) {
			t.Errorf("%x became %x", c.payload, written)
		}
	}
	if adapter.SetCap(2, math.NaN()) == nil {
		t.Error("a cap that is no number was taken")
	}
	must(0, chain.Close())
	if err := adapter.SetCap(2, 1); !errors.Is(err, adapt.ErrNoStream) {
		t.Errorf("after closing: %v", err)
	}
}

func FuzzFeedback(f *testing.F) {
	recorder := twcc.NewRecorder(1)
	for n := range 200 {
		recorder.Record(1, uint16(n+n/7), int64(n*n*100))
	}
	f.Add(must(rtcp.Marshal(recorder.BuildFeedbackPacket())))
	f.Add(must((&rtcp.ReceiverReport{Reports: []rtcp.ReceptionReport{{SSRC: 1, LastSequenceNumber: 30, TotalLost: 9, LastSenderReport: 1}}}).Marshal()))
	payload := rtpcodec.Payloader{}.Payload(1200, testframes.Speech(9))[0]
	f.Fuzz(func(t *testing.T, feedback []byte) {
		var registry interceptor.Registry
		must(adapt.Register(&registry))
		chain := must(registry.Build(""))
		info := &interceptor.StreamInfo{SSRC: 1, MimeType: rtpcodec.MimeType, RTPHeaderExtensions: []interceptor.RTPHeaderExtension{{URI: sdp.TransportCCURI, ID: 5}}}
		track := chain.BindLocalStream(info, interceptor.RTPWriterFunc(func(_ *rtp.Header, payload []byte, _ interceptor.Attributes) (int, error) {
			if frame, err := new(rtpcodec.SampleDepacketizer).Unmarshal(payload); err != nil || codec.Layers(frame) == 0 {
				t.Fatalf("sent %x, which has no core", payload)
			}
			return 0, nil
		}))
		reader := chain.BindRTCPReader(interceptor.RTCPReaderFunc(func([]byte, interceptor.Attributes) (int, interceptor.Attributes, error) {
			return len(feedback), nil, nil
		}))
		for n := range 40 {
			must(track.Write(&rtp.Header{SequenceNumber: uint16(n), Timestamp: uint32(n * rtpcodec.FrameTicks)}, payload, nil))
			if n == 35 {
				_, _, _ = reader.Read(feedback, nil)
			}
		}
	})
}

func BenchmarkWrite(b *testing.B) {
	var registry interceptor.Registry
	adapter := must(adapt.Register(&registry))
	wire := interceptor.RTPWriterFunc(func(*rtp.Header, []byte, interceptor.Attributes) (int, error) { return 0, nil })
	track := must(registry.Build("")).BindLocalStream(&interceptor.StreamInfo{SSRC: 1, MimeType: rtpcodec.MimeType}, wire)
	must(0, adapter.SetCap(1, 24))
	header, payload := new(rtp.Header), rtpcodec.Payloader{}.Payload(1200, testframes.Speech(9))[0]
	b.ReportAllocs()
	for b.Loop() {
		header.SequenceNumber++
		header.Timestamp += rtpcodec.FrameTicks
		must(track.Write(header, payload, nil))
	}
}

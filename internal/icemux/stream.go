package icemux

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"time"
)

const (
	maxStreams = 20000
	// A stream has firstAnswerTime to pass a check, and then lasts while the
	// server has something to say on it: a client repeats its check every few seconds.
	firstAnswerTime = 5 * time.Second
	silenceTime     = 30 * time.Second
	// Audio that waits is of no use, so both queues to a client are short.
	outboxPackets   = 25
	sendBufferBytes = 16 << 10
	// acceptPause lets other connections close when the process is out of files.
	acceptPause = 50 * time.Millisecond
)

// A stream is a TCP connection, which carries each packet after its length (RFC 4571).
type stream struct {
	conn   *net.TCPConn
	outbox chan []byte
}

func (m *Mux) acceptTCP() {
	for {
		accepted, err := m.tcp.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(acceptPause)
			continue
		}
		s := &stream{conn: accepted.(*net.TCPConn), outbox: make(chan []byte, outboxPackets)}
		m.mu.Lock()
		if m.streams != nil && len(m.streams) < maxStreams {
			m.streams[s] = true
			m.running.Go(func() { m.serve(s) })
		} else {
			_ = accepted.Close()
		}
		m.mu.Unlock()
	}
}

// serve needs no report of errors: any of them ends the stream, and ICE finds another path or fails.
func (m *Mux) serve(s *stream) {
	_ = s.conn.SetWriteBuffer(sendBufferBytes)
	_ = s.conn.SetDeadline(time.Now().Add(firstAnswerTime))
	done := make(chan struct{})
	m.running.Go(func() { s.write(done) })
	from := source{plain(s.conn.RemoteAddr().(*net.TCPAddr).AddrPort()), s}
	buf := make([]byte, MaxPacketBytes)
	for data, ok := s.read(buf); ok; data, ok = s.read(buf) {
		m.deliver(data, from, nil)
	}
	close(done)
	_ = s.conn.Close()
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.streams, s)
}

func (s *stream) read(buf []byte) ([]byte, bool) {
	if _, err := io.ReadFull(s.conn, buf[:2]); err != nil {
		return nil, false
	}
	size := int(binary.BigEndian.Uint16(buf))
	if size == 0 || size > len(buf) {
		return nil, false
	}
	_, err := io.ReadFull(s.conn, buf[:size])
	return buf[:size], err == nil
}

func (s *stream) write(done <-chan struct{}) {
	for {
		select {
		case framed := <-s.outbox:
			_ = s.conn.SetDeadline(time.Now().Add(silenceTime))
			if _, err := s.conn.Write(framed); err != nil {
				return // the reader meets the same error
			}
		case <-done:
			return
		}
	}
}

// send reports false if the packet had to be dropped.
func (s *stream) send(data []byte) bool {
	select {
	case s.outbox <- append(binary.BigEndian.AppendUint16(make([]byte, 0, 2+len(data)), uint16(len(data))), data...):
		return true
	default:
		return false
	}
}

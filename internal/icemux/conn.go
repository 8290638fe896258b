package icemux

import (
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// A client sends 50 packets a second, or 400 with Opus's shortest frames.
	packetsPerSecond = 500
	packetBurst      = 1000
	inboxPackets     = 128
	// maxPaths bounds the sources of one candidate, for each of which pion keeps a pair.
	maxPaths = 32
)

type packet struct {
	from  source
	reply net.Addr
	size  int
	data  [MaxPacketBytes]byte
}

var packets = sync.Pool{New: func() any { return new(packet) }}

// A path is a source that the agent has answered, which it does only if the source knows its password.
type path struct {
	source
	udp   *net.UDPAddr
	reply net.Addr // as the socket gave it, which may include our own end
}

// A conn is one candidate of one agent.
type conn struct {
	mux       *Mux
	serial    uint64 // a source that two conns have answered belongs to the later one
	candidate candidate
	local     net.Addr
	rate      *rate.Limiter
	inbox     chan *packet
	done      chan struct{}

	mu     sync.Mutex
	closed bool
	paths  []path
	latest path // of the packet that the agent is handling
}

func newConn(m *Mux, of candidate, local net.Addr) *conn {
	return &conn{
		mux: m, candidate: of, local: local, rate: rate.NewLimiter(packetsPerSecond, packetBurst),
		inbox: make(chan *packet, inboxPackets), done: make(chan struct{}),
	}
}

func (c *conn) push(data []byte, from source, reply net.Addr) {
	p := packets.Get().(*packet)
	p.from, p.reply, p.size = from, reply, copy(p.data[:], data)
	select {
	case c.inbox <- p:
	default:
		packets.Put(p)
		c.mux.Drops.Inbox.Add(1)
	}
}

func (c *conn) ReadFrom(buf []byte) (int, net.Addr, error) {
	for {
		select {
		case p := <-c.inbox:
			n, from := copy(buf, p.data[:p.size]), c.arrive(p.from, p.reply)
			packets.Put(p)
			if from != nil {
				return n, from, nil
			}
			c.mux.Drops.Stray.Add(1)
		case <-c.done:
			return 0, nil, net.ErrClosed
		}
	}
}

// arrive returns a source as the agent is to see it, or nil if there is no room for it.
func (c *conn) arrive(from source, reply net.Addr) *net.UDPAddr {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch i := c.find(from.address); {
	case i >= 0 && c.paths[i].source == from:
		c.paths[i].reply = reply
		c.latest = c.paths[i]
	case i < 0 && len(c.paths) < maxPaths:
		c.latest = path{from, net.UDPAddrFromAddrPort(from.address), reply}
	default:
		return nil
	}
	return c.latest.udp
}

func (c *conn) find(address netip.AddrPort) int {
	return slices.IndexFunc(c.paths, func(p path) bool { return p.address == address })
}

// WriteTo never blocks, and sends only to an address that has sent first.
func (c *conn) WriteTo(data []byte, address net.Addr) (int, error) {
	to, ok := c.route(plain(address.(*net.UDPAddr).AddrPort()))
	switch {
	case !ok:
		return 0, net.ErrClosed
	case to.stream != nil:
		if !to.stream.send(data) {
			c.mux.Drops.TCPSend.Add(1)
		}
	default:
		if _, err := c.mux.udp.WriteTo(data, to.reply); err != nil {
			c.mux.Drops.UDPSend.Add(1)
		}
	}
	return len(data), nil
}

func (c *conn) route(address netip.AddrPort) (path, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := c.find(address); i >= 0 {
		return c.paths[i], true
	}
	if c.closed || c.latest.address != address {
		return path{}, false
	}
	c.paths = append(c.paths, c.latest)
	c.mux.mu.Lock()
	defer c.mux.mu.Unlock()
	if owner := c.mux.bySource[c.latest.source]; owner == nil || owner.serial < c.serial {
		c.mux.bySource[c.latest.source] = c
	}
	return c.latest, true
}

func (c *conn) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return
	}
	c.closed = true
	close(c.done)
	m := c.mux
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.byCandidate, c.candidate)
	for _, p := range c.paths {
		if m.bySource[p.source] != c {
			continue // a newer connection has it
		}
		if delete(m.bySource, p.source); p.stream != nil {
			_ = p.stream.conn.Close() // it may have closed already
		}
	}
	c.paths = nil
}

func (c *conn) Close() error {
	c.close()
	return nil
}

func (c *conn) LocalAddr() net.Addr            { return c.local }
func (*conn) SetDeadline(time.Time) error      { return nil }
func (*conn) SetReadDeadline(time.Time) error  { return nil }
func (*conn) SetWriteDeadline(time.Time) error { return nil }

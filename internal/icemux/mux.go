// Package icemux shares a server's media port, UDP and TCP, among its ICE-lite agents.
//
// It stands in for pion's two muxes, whose queues have no bound and whose TCP
// candidate dies with the first of its connections. To an agent every packet looks like UDP.
package icemux

import (
	"bytes"
	"errors"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"

	"github.com/pion/stun"
)

// MaxPacketBytes is the longest packet that reaches an agent.
const MaxPacketBytes = 1500

// Drops counts the packets that a Mux threw away.
type Drops struct {
	Stray   atomic.Int64 // for no agent, or from a source that is not allowed
	Excess  atomic.Int64 // too long, or too many for one agent
	Inbox   atomic.Int64 // an agent did not keep up
	UDPSend atomic.Int64
	TCPSend atomic.Int64 // a client did not keep up
}

// A source is where packets come from.
type source struct {
	address netip.AddrPort
	stream  *stream // nil for UDP
}

// An agent has one candidate for each IP version.
type candidate struct {
	ufrag string
	ipv6  bool
}

// A Mux is an ice.UDPMux.
type Mux struct {
	Drops Drops

	udp     net.PacketConn
	tcp     net.Listener
	allow   func(netip.Addr) bool
	running sync.WaitGroup

	mu          sync.RWMutex
	opened      uint64
	byCandidate map[candidate]*conn
	bySource    map[source]*conn // only sources that passed an agent's check
	streams     map[*stream]bool // nil once closed
}

// New takes over the two sockets. Only an address that allow accepts can reach an agent.
func New(udp net.PacketConn, tcp net.Listener, allow func(netip.Addr) bool) *Mux {
	m := &Mux{
		udp: udp, tcp: tcp, allow: allow,
		byCandidate: map[candidate]*conn{}, bySource: map[source]*conn{}, streams: map[*stream]bool{},
	}
	m.running.Go(m.readUDP)
	m.running.Go(m.acceptTCP)
	return m
}

func (m *Mux) readUDP() {
	buf := make([]byte, MaxPacketBytes+1)
	for {
		n, from, err := m.udp.ReadFrom(buf)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if address, ok := from.(interface{ AddrPort() netip.AddrPort }); ok && err == nil { // any other error concerns one packet
			m.deliver(buf[:n], source{address: plain(address.AddrPort())}, from)
		}
	}
}

func plain(a netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(a.Addr().Unmap().WithZone(""), a.Port())
}

// deliver routes a check by the agent that it names, so that a client can reuse
// its port for a new connection, and anything else by its source. reply is nil for TCP.
func (m *Mux) deliver(data []byte, from source, reply net.Addr) {
	ufrag, isCheck := checkedUfrag(data)
	m.mu.RLock()
	known := m.bySource[from]
	to := known
	if isCheck {
		to = m.byCandidate[candidate{ufrag, from.address.Addr().Is6()}]
	}
	m.mu.RUnlock()
	switch {
	case to == nil:
		m.Drops.Stray.Add(1)
	case len(data) > MaxPacketBytes || !to.rate.Allow():
		m.Drops.Excess.Add(1)
	case to != known && !m.allow(from.address.Addr()):
		m.Drops.Stray.Add(1)
	default:
		to.push(data, from, reply)
	}
}

// checkedUfrag returns the receiver's half of a connectivity check's username.
func checkedUfrag(data []byte) (string, bool) {
	if !stun.IsMessage(data) {
		return "", false
	}
	message := stun.Message{Raw: data}
	if message.Decode() != nil || message.Type != stun.BindingRequest {
		return "", false
	}
	username, _ := message.Get(stun.AttrUsername) // none names no agent
	ufrag, _, _ := bytes.Cut(username, []byte(":"))
	return string(ufrag), true
}

// GetListenAddresses stands for all the machine's addresses, which lead to the same sockets.
func (m *Mux) GetListenAddresses() []net.Addr { return Loopbacks(m.udp) }

// Loopbacks returns a socket's port on the loopback address of each IP version.
func Loopbacks(udp net.PacketConn) []net.Addr {
	port := udp.LocalAddr().(*net.UDPAddr).Port
	return []net.Addr{&net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port}, &net.UDPAddr{IP: net.IPv6loopback, Port: port}}
}

// GetConn opens an agent's candidate at one of the listen addresses.
func (m *Mux) GetConn(ufrag string, address net.Addr) (net.PacketConn, error) {
	c := newConn(m, candidate{ufrag, address.(*net.UDPAddr).IP.To4() == nil}, address)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.opened++
	c.serial, m.byCandidate[c.candidate] = m.opened, c
	return c, nil
}

// RemoveConnByUfrag closes an agent's candidates.
func (m *Mux) RemoveConnByUfrag(ufrag string) {
	m.mu.RLock()
	conns := [...]*conn{m.byCandidate[candidate{ufrag, false}], m.byCandidate[candidate{ufrag, true}]}
	m.mu.RUnlock()
	for _, c := range conns {
		if c != nil {
			c.close()
		}
	}
}

// Close closes the sockets. Close the agents first.
func (m *Mux) Close() error {
	err := errors.Join(m.udp.Close(), m.tcp.Close())
	m.mu.Lock()
	for s := range m.streams {
		_ = s.conn.Close() // it may have closed already
	}
	m.streams = nil
	m.mu.Unlock()
	m.running.Wait()
	return err
}

package icemux

import (
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/pion/stun"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type fixture struct {
	*Mux
	t *testing.T
}

func newFixture(t *testing.T, allowed bool) fixture {
	t.Parallel()
	udp, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	m := New(udp, tcp, func(netip.Addr) bool { return allowed })
	t.Cleanup(func() { assert.NoError(t, m.Close()) })
	return fixture{m, t}
}

func (f fixture) agent(ufrag string) net.PacketConn {
	agent, err := f.GetConn(ufrag, f.GetListenAddresses()[0])
	require.NoError(f.t, err)
	f.t.Cleanup(func() { f.RemoveConnByUfrag(ufrag) })
	return agent
}

// A client speaks in packets over either protocol.
type client struct {
	net.Conn
	t *testing.T
}

func (f fixture) dial(network string) client {
	address := map[string]net.Addr{"udp": f.udp.LocalAddr(), "tcp": f.tcp.Addr()}[network]
	conn, err := net.Dial(network, address.String())
	require.NoError(f.t, err)
	f.t.Cleanup(func() { _ = conn.Close() })
	return client{conn, f.t}
}

func (c client) send(data []byte) {
	if c.LocalAddr().Network() == "tcp" {
		data = append(binary.BigEndian.AppendUint16(nil, uint16(len(data))), data...)
	}
	_, err := c.Write(data)
	require.NoError(c.t, err)
}

func (c client) receive() string {
	buf := make([]byte, MaxPacketBytes)
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		data, _ := (&stream{conn: tcp}).read(buf)
		return string(data)
	}
	n, _ := c.Read(buf)
	return string(buf[:n])
}

func check(ufrag string) []byte {
	return stun.MustBuild(stun.TransactionID, stun.BindingRequest, stun.NewUsername(ufrag+":client")).Raw
}

func read(t *testing.T, agent net.PacketConn) (string, net.Addr) {
	buf := make([]byte, MaxPacketBytes)
	n, from, err := agent.ReadFrom(buf)
	require.NoError(t, err)
	return string(buf[:n]), from
}

// connect has an agent answer a client's check.
func (c client) connect(ufrag string, agent net.PacketConn) net.Addr {
	c.send(check(ufrag))
	_, from := read(c.t, agent)
	_, err := agent.WriteTo([]byte("answer"), from)
	require.NoError(c.t, err)
	require.Equal(c.t, "answer", c.receive())
	return from
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, time.Minute, time.Millisecond)
}

func TestOnlyAnsweredSourcesReachAnAgent(t *testing.T) {
	for _, network := range []string{"udp", "tcp"} {
		t.Run(network, func(t *testing.T) {
			f := newFixture(t, true)
			agent, c := f.agent("a"), f.dial(network)
			c.send([]byte("too early"))
			c.send(check("nobody"))
			c.connect("a", agent)
			c.send([]byte("media"))
			got, _ := read(t, agent)
			assert.Equal(t, "media", got)
			assert.EqualValues(t, 2, f.Drops.Stray.Load())

			_, err := agent.WriteTo([]byte("reflected"), f.dial("udp").LocalAddr())
			assert.Error(t, err, "that address has sent nothing")
		})
	}
}

func TestClientMayReuseItsPortForANewConnection(t *testing.T) {
	f := newFixture(t, true)
	first, straggler, second, c := f.agent("a"), f.agent("late"), f.agent("b"), f.dial("udp")
	c.connect("a", first)
	c.connect("b", second)
	c.connect("late", straggler)
	f.RemoveConnByUfrag("a")
	f.RemoveConnByUfrag("late")
	c.send([]byte("media"))
	got, _ := read(t, second)
	assert.Equal(t, "media", got)
}

func TestSourcesThatAreNotAllowedAreDropped(t *testing.T) {
	f := newFixture(t, false)
	f.agent("a")
	f.dial("udp").send(check("a"))
	f.dial("tcp").send(check("a"))
	eventually(t, func() bool { return f.Drops.Stray.Load() == 2 })
}

func TestFloodIsDroppedWithoutWaiting(t *testing.T) {
	f := newFixture(t, true)
	flooder := f.dial("udp")
	flooder.connect("a", f.agent("a"))
	flooder.send(make([]byte, MaxPacketBytes+1))
	eventually(t, func() bool { return f.Drops.Excess.Load() == 1 })

	from := source{address: flooder.LocalAddr().(*net.UDPAddr).AddrPort()}
	for f.Drops.Excess.Load() == 1 {
		f.deliver([]byte("media"), from, flooder.LocalAddr())
	}
	assert.Positive(t, f.Drops.Inbox.Load())
	f.dial("udp").connect("b", f.agent("b"))
}

func TestClientThatStopsReadingTCPDelaysNobody(t *testing.T) {
	f := newFixture(t, true)
	agent, stuck := f.agent("a"), f.dial("tcp")
	to := stuck.connect("a", agent)
	const packets = 20000 // far more than the system's buffers hold
	for range packets {
		_, err := agent.WriteTo(make([]byte, MaxPacketBytes), to)
		require.NoError(t, err)
	}
	assert.Greater(t, f.Drops.TCPSend.Load(), int64(packets*9/10))
	f.dial("tcp").connect("b", f.agent("b"))
}

func TestStreamWithABadLengthIsClosed(t *testing.T) {
	c := newFixture(t, true).dial("tcp")
	_, err := c.Write([]byte{0xff, 0xff})
	require.NoError(t, err)
	_, err = c.Read(make([]byte, 1))
	assert.ErrorIs(t, err, io.EOF)
}

package udpbatch_test

import (
	"encoding/binary"
	"errors"
	"net"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/klms-voice/klms/internal/udpbatch"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var loopback = net.IPv4(127, 0, 0, 1)

func listen(t *testing.T, ip net.IP) *net.UDPConn {
	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: ip})
	if err != nil && ip.To4() == nil {
		t.Skip(err)
	}
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	return conn
}

func batched(t *testing.T, ip net.IP) net.PacketConn {
	conn, err := udpbatch.New(listen(t, ip))
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

func send(t *testing.T, from net.PacketConn, to net.Addr, number int) {
	_, err := from.WriteTo(binary.BigEndian.AppendUint32(make([]byte, number%1000), uint32(number)), to)
	require.NoError(t, err)
}

func expect(t *testing.T, conn net.PacketConn, number int) (from net.Addr) {
	buf := make([]byte, 1500)
	n, from, err := conn.ReadFrom(buf)
	require.NoError(t, err)
	require.Equal(t, number%1000+4, n)
	require.EqualValues(t, number, binary.BigEndian.Uint32(buf[n-4:]))
	return from
}

// The pace changes from busy to idle and back, and no packet is left waiting.
func TestEchoAtAnyPace(t *testing.T) {
	for name, ips := range map[string][2]net.IP{"IPv4": {loopback, loopback}, "IPv6": {net.IPv6loopback, net.IPv6loopback}, "both": {nil, loopback}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, client := batched(t, ips[0]), listen(t, ips[1])
			to := &net.UDPAddr{IP: ips[1], Port: server.LocalAddr().(*net.UDPAddr).Port}
			for round := range 400 {
				if round%200 > 195 {
					time.Sleep(60 * time.Millisecond)
				}
				for i := range 10 {
					send(t, client, to, 10*round+i)
				}
				for i := range 10 {
					from := expect(t, server, 10*round+i)
					require.Equal(t, client.LocalAddr().String(), from.String())
					send(t, server, from, i)
				}
				for i := range 10 {
					expect(t, client, i)
				}
			}
		})
	}
}

func TestAnswerComesFromTheAddressThatWasAsked(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the routing table decides")
	}
	server, client := batched(t, nil), listen(t, loopback)
	for last := range byte(3) {
		to := &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1+last), Port: server.LocalAddr().(*net.UDPAddr).Port}
		send(t, client, to, 0)
		send(t, server, expect(t, server, 0), 1)
		require.Equal(t, to.String(), expect(t, client, 1).String())
	}
}

func TestLongQueueKeepsEachDestinationsOrder(t *testing.T) {
	server := batched(t, loopback)
	var clients [100]*net.UDPConn
	var addresses [len(clients)]net.Addr
	for i := range clients {
		clients[i] = listen(t, loopback)
		send(t, clients[i], server.LocalAddr(), i)
		addresses[i] = expect(t, server, i)
	}
	for number := range 50 {
		// No packet this long can be sent, and that must cost nobody else one.
		_, _ = server.WriteTo(make([]byte, 1<<16), addresses[0])
		for _, address := range addresses {
			send(t, server, address, number)
		}
	}
	require.NoError(t, server.Close())
	for _, client := range clients {
		for number := range 50 {
			expect(t, client, number)
		}
	}
}

func TestCloseEndsReadsAndWrites(t *testing.T) {
	server, ended := batched(t, loopback), make(chan error)
	send(t, listen(t, loopback), server.LocalAddr(), 0)
	client := expect(t, server, 0)
	go func() {
		_, _, err := server.ReadFrom(make([]byte, 1))
		ended <- err
	}()
	time.Sleep(10 * time.Millisecond)
	require.NoError(t, server.Close())
	require.ErrorIs(t, <-ended, net.ErrClosed)
	_, err := server.WriteTo(nil, client)
	require.ErrorIs(t, err, net.ErrClosed)
}

func TestNothingIsAllocatedPerPacket(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the net package allocates")
	}
	server, client, buf := batched(t, loopback), listen(t, loopback), make([]byte, 100)
	to := server.LocalAddr().(*net.UDPAddr).AddrPort()
	require.Zero(t, testing.AllocsPerRun(200, func() {
		_, askErr := client.WriteToUDPAddrPort(buf, to)
		_, from, readErr := server.ReadFrom(buf)
		_, writeErr := server.WriteTo(buf, from)
		if err := errors.Join(askErr, readErr, writeErr); err != nil {
			t.Fatal(err)
		}
	}))
}

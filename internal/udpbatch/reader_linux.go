package udpbatch

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// maxPacketBytes is more than a WebRTC peer sends. A longer packet is cut short.
	maxPacketBytes = 2048
	// While more than busyPackets arrive in busyWindow, the socket is read every
	// gatherTime and not on each arrival, as a network card does with its interrupts.
	busyWindow  = 100 * time.Millisecond
	busyPackets = 100
	// knownAddresses is the size of the cache that spares an allocation for each packet.
	knownAddresses = 1 << 13
)

var gatherTime = func() time.Duration { n, _ := strconv.Atoi(os.Getenv("GATHER")); return time.Duration(n) * time.Microsecond }()

// A reader waits on an epoll instance that it arms for one arrival, and Go's poller waits on that.
type reader struct {
	fd      int
	epoll   *os.File
	waiter  syscall.RawConn
	attempt func(epoll uintptr) (done bool) // r.receive, which allocates each time that it is named
	err     error

	vector      vector
	buffers     [callPackets][maxPacketBytes]byte
	next, count int
	known       [knownAddresses]*net.UDPAddr

	windowStart time.Time
	arrived     int // since then
	busy        bool
}

func newReader(fd int) (*reader, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, err
	}
	err = errors.Join(unix.SetNonblock(epoll, true), unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{}))
	r := &reader{fd: fd, epoll: os.NewFile(uintptr(epoll), "epoll")}
	if err == nil {
		r.waiter, err = r.epoll.SyscallConn()
	}
	if err != nil {
		return nil, errors.Join(err, r.close())
	}
	r.attempt = r.receive
	for i := range r.buffers {
		r.vector.set(i, r.buffers[i][:])
	}
	return r, nil
}

// close returns once no call on the socket is under way.
func (r *reader) close() error { return r.epoll.Close() }

func (r *reader) ReadFrom(p []byte) (int, net.Addr, error) {
	if r.next == r.count {
		if err := r.fill(); err != nil {
			return 0, nil, err
		}
	}
	i := r.next
	r.next++
	return copy(p, r.buffers[i][:r.vector.messages[i].length]), r.intern(r.vector.addresses[i].get()), nil
}

func (r *reader) fill() error {
	if r.arrived += r.count; time.Since(r.windowStart) > busyWindow {
		r.busy, r.arrived, r.windowStart = r.arrived > busyPackets, 0, time.Now()
	}
	if r.busy && r.count < callPackets && gatherTime > 0 {
		time.Sleep(gatherTime)
	}
	r.next, r.count = 0, 0
	if err := r.waiter.Read(r.attempt); err != nil {
		return net.ErrClosed
	}
	return r.err
}

func (r *reader) receive(epoll uintptr) (done bool) {
	var errno unix.Errno
	if r.count, errno = r.vector.call(unix.SYS_RECVMMSG, r.fd, 0, callPackets); errno == unix.EAGAIN {
		r.err = unix.EpollCtl(int(epoll), unix.EPOLL_CTL_MOD, r.fd, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLONESHOT})
		return r.err != nil
	} else if errno != 0 {
		r.err = os.NewSyscallError("recvmmsg", errno)
	}
	return true
}

func (r *reader) intern(from netip.AddrPort) *net.UDPAddr {
	slot := &r.known[hash(from)%knownAddresses]
	if *slot == nil || (*slot).AddrPort() != from {
		*slot = net.UDPAddrFromAddrPort(from)
	}
	return *slot
}

func hash(a netip.AddrPort) uint {
	ip := a.Addr().As16()
	return uint(a.Port()) + 257*uint(ip[15]) + 31*uint(ip[14])
}

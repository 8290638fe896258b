package udpbatch

import (
	"errors"
	"net"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// maxPacketBytes is more than a WebRTC peer sends. A longer packet is cut short.
	maxPacketBytes = 2048
	// While packets come closer than gatherTime, on average over busyWindow, the socket is
	// read only that often and not on each arrival, as a network card does with its interrupts.
	gatherTime = 2 * time.Millisecond
	busyWindow = 100 * time.Millisecond
	// knownAddresses is the size of the cache that spares an allocation for each packet.
	// It is emptied every knownFor, so that it holds nobody who has long gone.
	knownAddresses = 1 << 13
	knownFor       = 10 * time.Second
)

// A reader waits on an epoll instance of its own, which watches for arrivals alone.
// Go's poller watches that.
type reader struct {
	fd      int
	epoll   *os.File
	waiter  syscall.RawConn
	attempt func(epoll uintptr) (done bool) // r.receive, which allocates each time that it is named
	err     error

	vector      vector
	buffers     [callPackets][maxPacketBytes]byte
	routes      [callPackets]route
	next, count int
	known       [knownAddresses]*sender
	knownSince  time.Time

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
		r.vector.set(i, r.buffers[i][:], &r.routes[i])
	}
	return r, nil
}

// close returns once no call on the socket is under way.
func (r *reader) close() error { return r.epoll.Close() }

func (r *reader) ReadFrom(p []byte) (int, net.Addr, error) {
	for r.next == r.count {
		if err := r.fill(); err != nil {
			return 0, nil, err
		}
	}
	i := r.next
	r.next++
	return copy(p, r.buffers[i][:r.vector.messages[i].length]), r.intern(&r.routes[i]), nil
}

func (r *reader) fill() error {
	if r.busy && r.count < callPackets {
		time.Sleep(gatherTime)
	}
	r.next, r.count = 0, 0
	if err := r.waiter.Read(r.attempt); err != nil {
		return net.ErrClosed
	}
	return r.err
}

// receive is done unless it has to wait for the socket.
func (r *reader) receive(epoll uintptr) (done bool) {
	if r.err = r.pace(int(epoll)); r.err != nil {
		return true
	}
	for {
		var errno unix.Errno
		r.count, errno = r.vector.call(unix.SYS_RECVMMSG, r.fd, 0, callPackets)
		r.arrived += r.count
		switch {
		case errno == 0, errno == unix.EAGAIN && r.busy:
			return true
		case errno != unix.EAGAIN:
			r.err = os.NewSyscallError("recvmmsg", errno)
			return true
		}
		// Epoll wakes its own watcher again only once it has seen the socket empty.
		var event unix.EpollEvent
		if ready, _, _ := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, epoll, uintptr(unsafe.Pointer(&event)), 1, 0, 0, 0); ready == 0 {
			return false
		}
	}
}

// pace stops watching the socket while it is busy, so that arrivals wake nobody.
func (r *reader) pace(epoll int) error {
	passed := time.Since(r.windowStart)
	if passed < busyWindow {
		return nil
	}
	r.busy = time.Duration(r.arrived)*gatherTime > passed
	r.arrived, r.windowStart = 0, r.windowStart.Add(passed)
	if r.windowStart.Sub(r.knownSince) > knownFor {
		clear(r.known[:])
		r.knownSince = r.windowStart
	}
	event := unix.EpollEvent{Events: unix.EPOLLIN}
	if r.busy {
		event.Events = 0
	}
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(epoll, unix.EPOLL_CTL_MOD, r.fd, &event))
}

func (r *reader) intern(from *route) *sender {
	from.reverse()
	slot := &r.known[from.hash()%knownAddresses]
	if *slot == nil || (*slot).route != *from {
		*slot = newSender(*from)
	}
	return *slot
}

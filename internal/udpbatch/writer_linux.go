package udpbatch

import (
	"errors"
	"net"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	// maxQueued is several rounds of packets to a full server.
	maxQueued = 1 << 15
	// lanePackets is the work that pays for waking another core.
	lanePackets = 256
	// fullWaitMs is how long a full socket is waited for before packets are dropped.
	fullWaitMs = 20
)

var errQueueFull = errors.New("the network does not keep up")

// A writer sends whatever has been queued while it was busy, or waking. It shares a
// long queue among the cores by destination, so that each one's packets stay in order.
type writer struct {
	fd   int
	done sync.WaitGroup

	mu      sync.Mutex
	changed sync.Cond
	queued  *queue // nil while nothing waits
	closed  bool
}

type queue struct {
	packets []packet
	data    []byte
}

// queues lets the memory of a busy moment go.
var queues = sync.Pool{New: func() any { return new(queue) }}

type packet struct {
	to         *route
	start, end int
}

func newWriter(fd int) *writer {
	w := &writer{fd: fd}
	w.changed.L = &w.mu
	w.done.Go(w.run)
	return w
}

func (w *writer) close() {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	w.changed.Signal()
	w.done.Wait()
}

func (w *writer) WriteTo(p []byte, addr net.Addr) (int, error) {
	to, ok := addr.(*sender)
	if !ok {
		return 0, net.InvalidAddrError(addr.String())
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return 0, net.ErrClosed
	} else if w.queued == nil {
		w.queued = queues.Get().(*queue)
	}
	q := w.queued
	if len(q.packets) == maxQueued {
		return 0, errQueueFull
	}
	q.packets = append(q.packets, packet{&to.route, len(q.data), len(q.data) + len(p)})
	q.data = append(q.data, p...)
	w.changed.Signal()
	return len(p), nil
}

// take waits for packets. It returns nil at the end.
func (w *writer) take() (q *queue) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.queued == nil && !w.closed {
		w.changed.Wait()
	}
	q, w.queued = w.queued, nil
	return q
}

func (w *writer) run() {
	var helpers sync.WaitGroup
	vectors := make([]vector, runtime.GOMAXPROCS(0))
	for {
		q := w.take()
		if q == nil {
			return
		}
		lanes := min(1+len(q.packets)/lanePackets, len(vectors))
		for lane := 1; lane < lanes; lane++ {
			helpers.Go(func() { w.sendLane(&vectors[lane], q, lane, lanes) })
		}
		w.sendLane(&vectors[0], q, 0, lanes)
		helpers.Wait()
		q.packets, q.data = q.packets[:0], q.data[:0]
		queues.Put(q)
	}
}

func (w *writer) sendLane(v *vector, q *queue, lane, lanes int) {
	count := 0
	for _, p := range q.packets {
		if lanes > 1 && p.to.hash()%uint(lanes) != uint(lane) {
			continue
		}
		v.set(count, q.data[p.start:p.end], p.to)
		if count++; count == callPackets {
			w.send(v, count)
			count = 0
		}
	}
	w.send(v, count)
}

func (w *writer) send(v *vector, count int) {
	defer v.release(count)
	for next := 0; next < count; {
		sent, errno := v.call(unix.SYS_SENDMMSG, w.fd, next, count)
		switch next += sent; {
		case errno == unix.EAGAIN && !w.awaitRoom():
			return
		case errno != 0 && errno != unix.EAGAIN:
			next++ // one that cannot be reached must not hold up the rest
		}
	}
}

func (w *writer) awaitRoom() bool {
	ready, err := unix.Poll([]unix.PollFd{{Fd: int32(w.fd), Events: unix.POLLOUT}}, fullWaitMs)
	return ready > 0 || errors.Is(err, unix.EINTR)
}

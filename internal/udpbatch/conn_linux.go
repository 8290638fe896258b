package udpbatch

import (
	"errors"
	"net"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A batchConn keeps its socket out of Go's poller, which would be woken each time that a sent
// packet frees its buffer. That is why it makes its own system calls, and not x/net's.
type batchConn struct {
	*reader
	*writer
	socket *os.File
	local  net.Addr
}

func newConn(conn *net.UDPConn) (net.PacketConn, error) {
	defer conn.Close()
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	fd := -1
	controlErr := raw.Control(func(original uintptr) { fd, err = unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0) })
	if err := errors.Join(controlErr, err); err != nil {
		return nil, err
	}
	// Go leaves a blocking file alone. Each call below asks not to block.
	err = errors.Join(unix.SetNonblock(fd, false), askForLocalEnds(fd, conn.LocalAddr().(*net.UDPAddr)))
	c := &batchConn{socket: os.NewFile(uintptr(fd), "udp"), local: conn.LocalAddr()}
	if err == nil {
		c.reader, err = newReader(fd)
	}
	if err != nil {
		return nil, errors.Join(err, c.socket.Close())
	}
	c.writer = newWriter(fd)
	return c, nil
}

// Close first sends what is queued.
func (c *batchConn) Close() error {
	c.writer.close()
	return errors.Join(c.reader.close(), c.socket.Close())
}

func (c *batchConn) LocalAddr() net.Addr            { return c.local }
func (*batchConn) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (*batchConn) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (*batchConn) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }

// callPackets is the most that one system call moves: a fraction of a millisecond's work.
const callPackets = 64

// A vector holds the arguments of sendmmsg or recvmmsg.
type vector struct {
	messages [callPackets]struct {
		header unix.Msghdr
		length uint32
	}
	buffers [callPackets]unix.Iovec
}

func (v *vector) set(i int, data []byte, r *route) {
	v.buffers[i].Base = unsafe.SliceData(data)
	v.buffers[i].SetLen(len(data))
	header := &v.messages[i].header
	*header = unix.Msghdr{Name: &r.remote[0], Namelen: uint32(len(r.remote)), Iov: &v.buffers[i], Iovlen: 1, Control: (*byte)(unsafe.Pointer(&r.local))}
	header.SetControllen(int(unsafe.Sizeof(r.local)))
}

// release drops the first messages' pointers, which would keep a whole queue alive.
func (v *vector) release(count int) {
	clear(v.messages[:count])
	clear(v.buffers[:count])
}

// call does not tell the scheduler, which would hand the processor to another thread
// during a call that is long but never blocks.
func (v *vector) call(trap uintptr, fd, from, to int) (moved int, errno unix.Errno) {
	n, _, errno := unix.RawSyscall6(trap, uintptr(fd), uintptr(unsafe.Pointer(&v.messages[from])), uintptr(to-from), unix.MSG_DONTWAIT, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), 0
}

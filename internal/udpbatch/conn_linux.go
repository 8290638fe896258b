package udpbatch

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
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
	err = unix.SetNonblock(fd, false)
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
	buffers   [callPackets]unix.Iovec
	addresses [callPackets]address
}

func (v *vector) set(i int, data []byte) {
	v.buffers[i].Base = unsafe.SliceData(data)
	v.buffers[i].SetLen(len(data))
	header := &v.messages[i].header
	header.Name, header.Namelen, header.Iov, header.Iovlen = &v.addresses[i][0], uint32(len(address{})), &v.buffers[i], 1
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

// An address is a sockaddr_in or a sockaddr_in6. It has no zone, since pion's ICE has none.
type address [unix.SizeofSockaddrInet6]byte

func (a *address) set(to netip.AddrPort) {
	*a = address{}
	binary.BigEndian.PutUint16(a[2:], to.Port())
	if ip := to.Addr().Unmap(); ip.Is4() {
		binary.NativeEndian.PutUint16(a[:], unix.AF_INET)
		*(*[4]byte)(a[4:]) = ip.As4()
	} else {
		binary.NativeEndian.PutUint16(a[:], unix.AF_INET6)
		*(*[16]byte)(a[8:]) = ip.As16()
	}
}

func (a *address) get() netip.AddrPort {
	ip := netip.AddrFrom16([16]byte(a[8:])).Unmap()
	if binary.NativeEndian.Uint16(a[:]) == unix.AF_INET {
		ip = netip.AddrFrom4([4]byte(a[4:]))
	}
	return netip.AddrPortFrom(ip, binary.BigEndian.Uint16(a[2:]))
}

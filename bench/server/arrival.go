//go:build linux

package main

import (
	"os"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// udpSockets finds this process's UDP sockets by their ports, since pion does not show them.
func udpSockets() (map[int]int, error) {
	files, err := os.ReadDir("/proc/self/fd")
	sockets := map[int]int{}
	for _, file := range files {
		fd, _ := strconv.Atoi(file.Name()) // the kernel wrote it
		if kind, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TYPE); err != nil || kind != unix.SOCK_DGRAM {
			continue
		}
		switch address, _ := unix.Getsockname(fd); address := address.(type) {
		case *unix.SockaddrInet4:
			sockets[address.Port] = fd
		case *unix.SockaddrInet6:
			sockets[address.Port] = fd
		}
	}
	return sockets, err
}

// lastArrival is when the kernel received the packet last read from a socket. That leaves
// out the time for which a hundred clients in one process wait for each other.
func lastArrival(fd int) time.Time {
	var stamp unix.Timespec
	if _, _, errno := unix.RawSyscall(unix.SYS_IOCTL, uintptr(fd), unix.SIOCGSTAMPNS, uintptr(unsafe.Pointer(&stamp))); errno != 0 {
		return time.Now() // the first call only turns the stamps on
	}
	return time.Unix(stamp.Unix())
}

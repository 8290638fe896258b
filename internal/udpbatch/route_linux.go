package udpbatch

import (
	"encoding/binary"
	"net"
	"net/netip"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A route is the two ends of a packet, as the kernel takes them. With no local end, a
// socket on all interfaces would answer from whichever address the routing table prefers,
// and ICE refuses an answer from any but the one that it asked.
type route struct {
	remote [unix.SizeofSockaddrInet6]byte // or a sockaddr_in
	local  struct {
		header unix.Cmsghdr
		info   [unix.SizeofInet6Pktinfo]byte // or an in_pktinfo
	}
}

// askForLocalEnds has each packet that arrives say where it was sent.
func askForLocalEnds(fd int, local *net.UDPAddr) error {
	if local.IP.To4() != nil {
		return unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_PKTINFO, 1)
	}
	return unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_RECVPKTINFO, 1)
}

// reverse turns the route of an arrival into that of its answer, which may leave by any interface.
func (r *route) reverse() {
	info := unsafe.Pointer(&r.local.info)
	if r.local.header.Level == unix.IPPROTO_IP {
		(*unix.Inet4Pktinfo)(info).Ifindex = 0
	} else {
		(*unix.Inet6Pktinfo)(info).Ifindex = 0
	}
}

func (r *route) hash() uint {
	const lastOfIPv4, lastOfIPv6 = 6, 22
	number := func(at int) uint { return uint(binary.BigEndian.Uint16(r.remote[at:])) }
	return number(2) + 257*(number(lastOfIPv4)+number(lastOfIPv6))
}

// A sender is the address that ReadFrom returns. It has no zone, since pion's ICE has none.
type sender struct {
	*net.UDPAddr
	route route
}

func newSender(r route) *sender {
	ip := netip.AddrFrom16([16]byte(r.remote[8:])).Unmap()
	if binary.NativeEndian.Uint16(r.remote[:]) == unix.AF_INET {
		ip = netip.AddrFrom4([4]byte(r.remote[4:]))
	}
	return &sender{net.UDPAddrFromAddrPort(netip.AddrPortFrom(ip, binary.BigEndian.Uint16(r.remote[2:]))), r}
}

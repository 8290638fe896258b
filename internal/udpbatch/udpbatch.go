// Package udpbatch makes a busy UDP socket cheap. Most of what a packet costs a server
// is system calls and the waking of threads, so on Linux it moves many packets with each.
package udpbatch

import "net"

// New takes over conn, and closes it even if it fails. The addresses that ReadFrom returns
// have an AddrPort method, and WriteTo takes no others.
//
// On Linux, WriteTo only queues its packet: it never blocks, and a packet that cannot be
// sent is lost like any other. It answers from the local address that was written to.
// ReadFrom serves one goroutine, and there are no deadlines. Elsewhere New returns conn.
func New(conn *net.UDPConn) (net.PacketConn, error) { return newConn(conn) }

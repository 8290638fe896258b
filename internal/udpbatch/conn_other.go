//go:build !linux

package udpbatch

import "net"

func newConn(conn *net.UDPConn) (net.PacketConn, error) { return conn, nil }

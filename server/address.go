package server

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// isLocal reports whether a request was made from this machine, to its loopback
// name. That keeps out a site that points its own name at 127.0.0.1, and a proxy
// that would open the server to the world.
func isLocal(r *http.Request) bool {
	for header := range r.Header {
		if strings.HasPrefix(header, "X-Forwarded-") || slices.Contains(proxyHeaders, header) {
			return false
		}
	}
	return requestedAddress(r).IsLoopback() && clientAddress(r, nil).IsLoopback()
}

var proxyHeaders = []string{"Forwarded", "Via", "X-Real-Ip", "Cf-Connecting-Ip", "True-Client-Ip"}

// clientAddress follows X-Forwarded-For back for as long as a trusted proxy wrote it.
func clientAddress(r *http.Request, trusted []netip.Prefix) netip.Addr {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	address := peer.Addr().Unmap().WithZone("")
	for _, hop := range slices.Backward(headerList(r, "X-Forwarded-For")) {
		earlier, err := netip.ParseAddr(hop)
		if err != nil || !slices.ContainsFunc(trusted, func(p netip.Prefix) bool { return p.Contains(address) }) {
			break
		}
		address = earlier.Unmap().WithZone("")
	}
	return address
}

func headerList(r *http.Request, name string) []string {
	return strings.FieldsFunc(strings.Join(r.Header.Values(name), ","), func(c rune) bool { return c == ',' || c == ' ' })
}

// requestedAddress is the address in a request's Host. It is not valid for any name but localhost.
func requestedAddress(r *http.Request) netip.Addr {
	host := (&url.URL{Host: r.Host}).Hostname()
	if strings.EqualFold(host, "localhost") {
		return netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	address, _ := netip.ParseAddr(host)
	return address.Unmap().WithZone("")
}

// candidates lists where the client that made a request may reach the media port, the likeliest first.
func (s *Server) candidates(r *http.Request) []netip.AddrPort {
	addresses := s.config.Advertise
	if len(addresses) == 0 {
		// Behind a container's bridge, only the address that the client used leads here.
		addresses = slices.Concat([]netip.Addr{requestedAddress(r)}, s.config.PublicAddresses, s.machineAddresses(r))
	}
	var candidates []netip.AddrPort
	for _, address := range addresses {
		candidate := netip.AddrPortFrom(address.Unmap(), uint16(s.MediaPort()))
		if address.IsValid() && !address.IsUnspecified() && !slices.Contains(candidates, candidate) {
			candidates = append(candidates, candidate)
		}
	}
	return candidates
}

// machineAddresses are offered even to a client on loopback, which a browser may refuse to use.
func (s *Server) machineAddresses(r *http.Request) []netip.Addr {
	var addresses []netip.Addr
	if local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok {
		addresses = append(addresses, local.AddrPort().Addr().Unmap().WithZone(""))
	}
	for _, address := range s.assignedAddresses() {
		if address.IsGlobalUnicast() {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

func (s *Server) assignedAddresses() []netip.Addr {
	assigned, err := net.InterfaceAddrs()
	if err != nil {
		s.log.Sugar().Warnw("cannot list this machine's addresses", "error", err)
	}
	var addresses []netip.Addr
	for _, a := range assigned {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil {
			addresses = append(addresses, prefix.Addr())
		}
	}
	return addresses
}

// takesMediaFrom keeps an open server closed behind a proxy that hides itself.
func (s *Server) takesMediaFrom(address netip.Addr) bool {
	return !s.isOpen() || address.IsLoopback() || slices.Contains(s.assignedAddresses(), address)
}

package main

import (
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/pion/stun"
	"github.com/spf13/pflag"

	"github.com/klms-voice/klms/internal/config"
	"github.com/klms-voice/klms/server"
)

func parseHostPort(text string) (string, error) {
	_, port, err := net.SplitHostPort(text)
	if _, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil {
		return "", fmt.Errorf("%q is not HOST:PORT, such as 127.0.0.1:8080, or :8080 for every interface", text)
	}
	return text, nil
}

func parseReachableIP(text string) (netip.Addr, error) {
	address, err := netip.ParseAddr(text)
	if err != nil || address.IsUnspecified() || address.IsMulticast() || address.Zone() != "" {
		return address, fmt.Errorf("%q is not an IP address that a client could reach, such as 203.0.113.7", text)
	}
	return address.Unmap(), nil
}

func parseNetwork(text string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(text); err == nil {
		return address.Prefix(address.BitLen())
	}
	network, err := netip.ParsePrefix(text)
	if err != nil {
		return network, fmt.Errorf("%q is not an IP address, or a network such as 10.0.0.0/8", text)
	}
	return network, nil
}

func parseWebURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(text, "?#") {
		return nil, fmt.Errorf("%q is not a URL such as https://voice.example.org", text)
	}
	return u, nil
}

func parseTURN(text string) (string, error) {
	if _, err := stun.ParseURI(text); err != nil || !strings.HasPrefix(text, "turn") {
		return "", fmt.Errorf("%q is not a URL such as turn:turn.example.org:3478 or turns:turn.example.org:443", text)
	}
	return text, nil
}

// parseNATS does not repeat a bad URL, which may hold a password.
func parseNATS(text string) (string, error) {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme) {
		return "", errors.New("it is not a URL such as nats://nats.example.org:4222, or tls:// for TLS")
	}
	return text, nil
}

// legKeys are the keys of an RTP leg.
func legKeys(leg *server.RTPLeg, keys *pflag.FlagSet) {
	keys.StringVar(&leg.Room, "room", "", "")
	keys.StringVar(&leg.Name, "name", "", "")
	keys.StringVar(&leg.Codec, "codec", "", "")
	keys.Var(config.One(&leg.PayloadType, "", parsePayloadType), "payload-type", "")
	keys.Var(config.One(&leg.Listen, "", parseIPPort), "listen", "")
	keys.Var(config.One(&leg.From, "", parsePeer), "from", "")
	keys.Var(config.One(&leg.To, "", parseIPPort), "to", "")
}

func parsePayloadType(text string) (uint8, error) {
	n, err := config.Between(0, math.MaxInt8)(text)
	return uint8(n), err
}

// parsePeer takes an address without a port too.
func parsePeer(text string) (netip.AddrPort, error) {
	if address, err := netip.ParseAddr(text); err == nil {
		return netip.AddrPortFrom(address, 0), nil
	}
	return parseIPPort(text)
}

func parseIPPort(text string) (netip.AddrPort, error) {
	if strings.HasPrefix(text, ":") && strings.Count(text, ":") == 1 {
		text = "0.0.0.0" + text
	}
	address, err := netip.ParseAddrPort(text)
	if err != nil {
		return address, fmt.Errorf("%q is not an IP address and a port, such as 127.0.0.1:5004", text)
	}
	return address, nil
}

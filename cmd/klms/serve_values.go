package main

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pion/stun"
	"github.com/spf13/pflag"

	"github.com/klms-voice/klms/server/token"
)

const listType = "list"

// A checkedValue is a flag that refuses a bad value as it is set, while its variable or line is still known.
type checkedValue struct {
	set           func(string) error
	kind, initial string
}

func (v checkedValue) Set(text string) error { return v.set(text) }
func (v checkedValue) Type() string          { return v.kind }
func (v checkedValue) String() string        { return v.initial }

// one is a flag with a single value. initial is its default, or "" for none.
func one[T any](to *T, initial string, parse func(string) (T, error)) pflag.Value {
	set := func(text string) (err error) {
		*to, err = parse(text)
		return err
	}
	if initial != "" {
		_ = set(initial) // a constant
	}
	return checkedValue{set, "value", initial}
}

// many is a flag that may be repeated, or list its values with commas.
func many[T any](to *[]T, parse func(string) (T, error)) pflag.Value {
	return checkedValue{kind: listType, set: func(text string) error {
		for item := range strings.SplitSeq(text, ",") {
			value, err := parse(strings.TrimSpace(item))
			if err != nil {
				return err
			}
			*to = append(*to, value)
		}
		return nil
	}}
}

func between(least, most int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("%q is not a whole number from %d to %d", text, least, most)
		}
		return n, nil
	}
}

func parseWait(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%q is not a duration such as 30s, 5m or 24h", text)
	}
	return d, nil
}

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

func parseSecret(text string) ([]byte, error) {
	secret := []byte(strings.TrimSpace(text))
	return secret, token.CheckSecret(secret)
}

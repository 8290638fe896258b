package main

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/klms-voice/klms/server"
)

// legsValue is the flag --rtp-leg. In the file, a leg is a mapping with the same keys.
type legsValue struct{ legs *[]server.RTPLeg }

func (legsValue) Type() string   { return listType }
func (legsValue) String() string { return "" }

// Set takes several legs with semicolons between them, since a variable cannot be repeated.
func (v legsValue) Set(text string) error {
	for leg := range strings.SplitSeq(text, ";") {
		var fields [][2]string
		for field := range strings.SplitSeq(leg, ",") {
			key, value, _ := strings.Cut(field, "=")
			fields = append(fields, [2]string{key, value})
		}
		if err := v.add(fields); err != nil {
			return err
		}
	}
	return nil
}

func (v legsValue) SetYAML(node *yaml.Node) error {
	var fields [][2]string
	for pairs := node.Content; len(pairs) > 0; pairs = pairs[2:] {
		var value string
		if pairs[1].Decode(&value) != nil {
			return fmt.Errorf("%s takes a plain value; put quotes around one with brackets", pairs[0].Value)
		}
		fields = append(fields, [2]string{pairs[0].Value, value})
	}
	return v.add(fields)
}

func (v legsValue) add(fields [][2]string) error {
	var leg server.RTPLeg
	seen := map[string]bool{}
	for _, field := range fields {
		key := strings.TrimSpace(field[0])
		if seen[key] {
			return fmt.Errorf("%s is given twice in one leg", key)
		}
		seen[key] = true
		if err := setLegField(&leg, key, strings.TrimSpace(field[1])); err != nil {
			return fmt.Errorf("%q: %w", key, err)
		}
	}
	*v.legs = append(*v.legs, leg)
	return leg.Check()
}

func setLegField(leg *server.RTPLeg, key, value string) (err error) {
	switch key {
	case "room":
		leg.Room = value
	case "name":
		leg.Name = value
	case "codec":
		leg.Codec = value
	case "payload-type":
		n, err := between(0, 127)(value)
		leg.PayloadType = uint8(n)
		return err
	case "listen":
		leg.Listen, err = parseIPPort(value)
	case "to":
		leg.To, err = parseIPPort(value)
	case "from":
		if address, err := netip.ParseAddr(value); err == nil {
			value = netip.AddrPortFrom(address, 0).String()
		}
		leg.From, err = parseIPPort(value)
	default:
		err = errors.New("the keys of a leg are room, name, codec, payload-type, listen, from and to")
	}
	return err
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

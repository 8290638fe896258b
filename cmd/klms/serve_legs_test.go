package main

import (
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klms-voice/klms/server"
)

func TestLegsFromAFlagAndFromTheFile(t *testing.T) {
	want := []server.RTPLeg{
		{Room: "101", Name: "Front desk", Codec: "PCMU", Listen: netip.MustParseAddrPort("0.0.0.0:5004"), From: netip.MustParseAddrPort("[::1]:0")},
		{Room: "r", Codec: "opus", PayloadType: 97, To: netip.MustParseAddrPort("127.0.0.1:6004")},
	}
	file := filepath.Join(t.TempDir(), "klms.yaml")
	text := "rtp-leg:\n  - room: 101\n    name: Front desk\n    codec: PCMU\n    listen: :5004\n    from: ::1\n" +
		"  - {room: r, codec: opus, payload-type: 97, to: \"127.0.0.1:6004\"}\n"
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	for flag, value := range map[string]string{
		"config":  file,
		"rtp-leg": "room=101, name=Front desk, codec=PCMU, listen=:5004, from=::1; room=r,codec=opus,payload-type=97,to=127.0.0.1:6004",
	} {
		s := newSettings()
		if err := errors.Join(s.flags.Set(flag, value), s.load()); err != nil || !slices.Equal(s.server.RTPLegs, want) {
			t.Errorf("--%s: got %+v, %v", flag, s.server.RTPLegs, err)
		}
	}
}

func TestBadLegsAreToldWhy(t *testing.T) {
	for leg, reason := range map[string]string{
		"room=r,codec=G729,to=127.0.0.1:6004":                       "opus, G722, PCMU or PCMA",
		"codec=PCMU,to=127.0.0.1:6004":                              "room",
		"room=r,codec=PCMU":                                         `"from" to talk`,
		"room=r,codec=PCMU,from=127.0.0.1":                          `needs "listen"`,
		"room=r,codec=PCMU,listen=:5004,from=0.0.0.0":               "one host",
		"room=r,codec=PCMU,to=pbx.example:6004":                     "not an IP address",
		"room=r,codec=PCMU,peer=127.0.0.1":                          "the keys are room, name",
		"room=r,room=s":                                             "twice",
		"room=r,codec=opus,payload-type=72,to=127.0.0.1:6004":       "payload type",
		"room=r,codec=PCMU,listen=127.0.0.1:5004,to=[::1]:6004":     "IP version",
		"room=r,codec=PCMU,listen=127.0.0.1:5004,to=127.0.0.1:5004": "own address",
	} {
		if err := newSettings().flags.Set("rtp-leg", leg); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%s: got %v", leg, err)
		}
	}
}

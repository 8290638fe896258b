package main

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"

	"github.com/klms-voice/klms/internal/secrets"
)

// needsTokens is false only where nothing suggests that another machine is to reach the server.
func (s *settings) needsTokens(listen netip.Addr) bool {
	return !listen.IsLoopback() || s.server.Secret != nil || s.secretFile != "" || s.publicURL != nil ||
		len(s.server.TrustedProxies) > 0 || slices.ContainsFunc(s.server.Advertise, func(a netip.Addr) bool { return !a.IsLoopback() })
}

// secret returns the configured secret, or else this user's own. made is told the file of one that is new.
func (s *settings) secret(made func(path string)) (secret []byte, err error) {
	switch {
	case s.server.Secret != nil && s.secretFile != "":
		return nil, errors.New("both a secret and a secret file are set; keep one")
	case s.server.Secret != nil:
		return s.server.Secret, nil
	case s.secretFile != "":
		return secrets.Read(s.secretFile)
	case len(s.server.NATS) > 0:
		return nil, errors.New("the nodes of a cluster must share a secret; make one with `openssl rand -hex 32`, and give it to each as KLMS_SECRET or with --secret-file")
	}
	path, err := statePath("secret")
	if err == nil {
		secret, err = secrets.Keep(path, made)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot keep a secret: %w; give one as KLMS_SECRET or with --secret-file", err)
	}
	return secret, nil
}

// statePath is a place for what must outlive a restart.
func statePath(name string) (string, error) {
	folder, err := os.UserConfigDir()
	return filepath.Join(folder, "klms", name), err
}

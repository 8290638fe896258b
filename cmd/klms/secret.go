package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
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
		return readSecret(s.secretFile)
	case len(s.server.NATS) > 0:
		return nil, errors.New("the nodes of a cluster must share a secret; make one with `openssl rand -hex 32`, and give it to each as KLMS_SECRET or with --secret-file")
	}
	path, err := statePath("secret")
	if err == nil {
		secret, err = keepSecret(path, made)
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

func readSecret(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	secret, err := parseSecret(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return secret, nil
}

// keepSecret reads a secret, after making it if there is none.
func keepSecret(path string, made func(path string)) ([]byte, error) {
	if secret, err := readSecret(path); !errors.Is(err, fs.ErrNotExist) {
		return secret, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "secret") // for this user only
	if err != nil {
		return nil, err
	}
	defer os.Remove(draft.Name())
	_, err = fmt.Fprintln(draft, rand.Text()+rand.Text())
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return nil, err
	}
	// A link never replaces a file, so two programs that start together end up with the same secret.
	if err := os.Link(draft.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	made(path)
	return readSecret(path)
}

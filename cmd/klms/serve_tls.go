package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"
	"golang.org/x/crypto/acme"
	"golang.org/x/crypto/acme/autocert"
)

// certificateRefresh is how soon renewed certificate files take effect.
const certificateRefresh = time.Minute

// tlsConfig is nil for plain HTTP.
func (s *settings) tlsConfig(log *zap.Logger) (*tls.Config, error) {
	switch {
	case (s.tlsCert == "") != (s.tlsKey == ""):
		return nil, errors.New("give --tls-cert and --tls-key together")
	case s.acme && s.tlsCert != "":
		return nil, errors.New("give --acme or --tls-cert, not both")
	case s.acme:
		return s.acmeConfig()
	case s.tlsCert != "":
		files := &certificateFiles{cert: s.tlsCert, key: s.tlsKey, log: log}
		return &tls.Config{GetCertificate: files.get}, files.read()
	}
	return nil, nil
}

func (s *settings) acmeConfig() (*tls.Config, error) {
	if s.publicURL == nil || s.publicURL.Scheme != "https" {
		return nil, errors.New("--acme needs the name to certify; add --public-url https://NAME")
	}
	cache, err := statePath("acme")
	if err != nil {
		return nil, fmt.Errorf("--acme has nowhere to keep its certificate: %w", err)
	}
	manager := &autocert.Manager{Prompt: autocert.AcceptTOS, HostPolicy: autocert.HostWhitelist(s.publicURL.Hostname()), Cache: autocert.DirCache(cache)}
	if s.acmeDirectory != nil {
		manager.Client = &acme.Client{DirectoryURL: s.acmeDirectory.String()}
	}
	return manager.TLSConfig(), nil
}

type certificateFiles struct {
	cert, key string
	log       *zap.Logger

	mu      sync.Mutex
	current *tls.Certificate
	readAt  time.Time
}

func (f *certificateFiles) read() error {
	f.readAt = time.Now()
	certificate, err := tls.LoadX509KeyPair(f.cert, f.key)
	if err != nil {
		return fmt.Errorf("the certificate in %s and %s: %w", f.cert, f.key, err)
	}
	f.current = &certificate
	return nil
}

func (f *certificateFiles) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.readAt) > certificateRefresh {
		if err := f.read(); err != nil {
			f.log.Warn("keeping the last certificate", zap.Error(err))
		}
	}
	return f.current, nil
}

func (s *settings) natsOptions() (options []nats.Option) {
	if s.natsCreds != "" {
		options = append(options, nats.UserCredentials(s.natsCreds))
	}
	if s.natsCA != "" {
		options = append(options, nats.RootCAs(s.natsCA))
	}
	if s.natsCert != "" || s.natsKey != "" {
		options = append(options, nats.ClientCert(s.natsCert, s.natsKey))
	}
	return options
}

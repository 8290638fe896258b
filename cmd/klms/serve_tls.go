package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"
	"golang.org/x/crypto/acme"
	"golang.org/x/crypto/acme/autocert"

	"github.com/klms-voice/klms/internal/secrets"
)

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
		certificate, err := secrets.LoadCertificate(s.tlsCert, s.tlsKey, log)
		if err != nil {
			return nil, err
		}
		return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return certificate.At(time.Now()), nil }}, nil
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

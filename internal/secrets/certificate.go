package secrets

import (
	"crypto/tls"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"
)

// refresh is how soon renewed files take effect.
const refresh = time.Minute

// A Certificate follows a pair of PEM files as they are renewed.
type Certificate struct {
	certPath, keyPath string
	log               *zap.Logger

	mu      sync.Mutex
	current *tls.Certificate
	readAt  time.Time
}

// LoadCertificate reads the files for the first time. Later failures go to log.
func LoadCertificate(certPath, keyPath string, log *zap.Logger) (*Certificate, error) {
	c := &Certificate{certPath: certPath, keyPath: keyPath, log: log}
	return c, c.read(time.Now())
}

// At returns the certificate to serve now.
func (c *Certificate) At(now time.Time) *tls.Certificate {
	c.mu.Lock()
	defer c.mu.Unlock()
	if now.Sub(c.readAt) > refresh {
		if err := c.read(now); err != nil {
			c.log.Warn("keeping the last certificate", zap.Error(err))
		}
	}
	return c.current
}

func (c *Certificate) read(now time.Time) error {
	c.readAt = now
	certificate, err := tls.LoadX509KeyPair(c.certPath, c.keyPath)
	if err != nil {
		return fmt.Errorf("the certificate in %s and %s: %w", c.certPath, c.keyPath, err)
	}
	c.current = &certificate
	return nil
}

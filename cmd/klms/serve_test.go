package main

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	nats "github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/klms-voice/klms/client"
	"github.com/klms-voice/klms/internal/secrets"
	"github.com/klms-voice/klms/internal/testnats"
	"github.com/klms-voice/klms/server/token"
)

const testSecret = "a-secret-for-tests-of-32-bytes-or-more"

// asNewUser keeps a test away from the real user's secret.
func asNewUser(t *testing.T) {
	home := t.TempDir()
	t.Chdir(home)
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(name, home)
	}
}

func TestOnlyThePlainLoopbackDefaultIsOpen(t *testing.T) {
	for file, want := range map[string]bool{
		"": false, "advertise: 127.0.0.1": false, "nats: nats://127.0.0.1": false,
		"advertise: [127.0.0.1, 192.168.1.2]": true, "public-url: http://localhost": true,
		"secret: " + testSecret: true, "secret-file: secret": true, "trusted-proxy: 127.0.0.1": true,
	} {
		s, err := loadSettings(t, file)
		require.NoError(t, err)
		assert.Equal(t, want, s.needsTokens(netip.IPv6Loopback()), file)
		assert.True(t, s.needsTokens(netip.IPv6Unspecified()))
	}
}

func TestLinksOutliveARestart(t *testing.T) {
	asNewUser(t)
	const line = "serve --listen 127.0.0.1:0 --trusted-proxy 127.0.0.1"
	first, stop := start(t, line, "/r/")
	stop()
	second, stop := start(t, line, "/r/")
	defer stop()
	base, _, _ := strings.Cut(second, "/r/")
	_, earlier, _ := strings.Cut(first, "/r/")

	_, err := client.Dial(t.Context(), base+"/r/lobby", client.Options{})
	assert.ErrorContains(t, err, "401")
	for link, moderates := range map[string]bool{
		base + "/r/" + earlier: false,
		string(succeed(t, "token --room två --rights listen,moderate --url "+base)): true,
	} {
		c, err := client.Dial(t.Context(), link, client.Options{})
		require.NoError(t, err)
		assert.Equal(t, moderates, c.May(token.Moderate))
		c.Close()
	}
}

func TestThePrintedTokenCommandMakesLinksThatWork(t *testing.T) {
	asNewUser(t)
	writeFile(t, "secret", testSecret)
	advice, stop := start(t, "serve --listen 127.0.0.1:0 --secret-file secret", "Make more")
	defer stop()
	_, line, _ := strings.Cut(strings.ReplaceAll(advice, `"`, ""), "klms ")
	c, err := client.Dial(t.Context(), string(succeed(t, line)), client.Options{})
	require.NoError(t, err)
	c.Close()
}

func TestTokenUsesTheServersSettings(t *testing.T) {
	asNewUser(t)
	writeFile(t, "secret", testSecret+"\r\n")
	writeFile(t, "klms.yaml", "secret-file: secret\npublic-url: https://voice.example.org/")
	base, signed, _ := strings.Cut(strings.TrimSpace(string(succeed(t, "token --config klms.yaml --room r --name Ada --ttl 1h"))), "#token=")
	assert.Equal(t, "https://voice.example.org/r/r", base)
	grant, err := token.Verify([]byte(testSecret), signed)
	require.NoError(t, err)
	assert.WithinDuration(t, time.Now().Add(time.Hour), grant.Expires, time.Minute)
	assert.Equal(t, token.Grant{Room: "r", Name: "Ada", Rights: []string{"talk", "listen"}, Expires: grant.Expires}, grant)
}

func TestServersThatCannotStartSayWhatToDo(t *testing.T) {
	asNewUser(t)
	const serve = "serve --listen 127.0.0.1:0 "
	for line, want := range map[string]string{
		serve + "--nats nats://127.0.0.1:1 --advertise 192.0.2.1": "must share a secret",
		serve + "--nats nats://127.0.0.1:1 --nats-creds missing":  "missing",
		serve + "--nats nats://127.0.0.1:1 --nats-ca missing":     "missing",
		serve + "--secret-file missing":                           "missing",
		serve + "--secret-file a --secret " + testSecret:          "keep one",
		serve + "--acme":                "--public-url",
		serve + "--tls-cert cert.pem":   "--tls-key",
		serve + "--turn turn:127.0.0.1": "shared secret",
		"token":                         "--room",
		"token --room a/b":              "letters",
		"token --room r --rights tlak":  "tlak",
		"token --room r --rights admin": "no --room",
		"token --room r --ttl 0":        "expires",
		"health --listen 127.0.0.1:1":   "--listen",
	} {
		var stdout, stderr bytes.Buffer
		assert.Equal(t, 1, run(t.Context(), strings.Fields(line), &stdout, &stderr), line)
		assert.Contains(t, stderr.String(), want, line)
		assert.Empty(t, stdout.String(), line)
	}
}

// writeCertificate writes cert.pem and key.pem for 127.0.0.1. The certificate is its own authority.
func writeCertificate(t *testing.T) tls.Certificate {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	writeFile(t, "cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
	writeFile(t, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	certificate, err := tls.LoadX509KeyPair("cert.pem", "key.pem")
	require.NoError(t, err)
	return certificate
}

func TestHTTPSFromFiles(t *testing.T) {
	asNewUser(t)
	writeCertificate(t)
	t.Setenv("KLMS_TLS_CERT", "cert.pem")
	t.Setenv("KLMS_TLS_KEY", "key.pem")
	link, stop := start(t, "serve --listen 127.0.0.1:0", "https://")
	defer stop()
	assert.Equal(t, "ok\n", string(succeed(t, "health --listen "+strings.Split(link, "/")[2])))
}

func TestRenewedCertificateTakesEffect(t *testing.T) {
	asNewUser(t)
	writeCertificate(t)
	files, err := secrets.LoadCertificate("cert.pem", "key.pem", zap.NewNop())
	require.NoError(t, err)
	after := func(d time.Duration) [][]byte { return files.At(time.Now().Add(d)).Certificate }
	renewed := writeCertificate(t).Certificate
	assert.Equal(t, renewed, after(2*time.Minute))
	require.NoError(t, os.Remove("key.pem"))
	assert.Equal(t, renewed, after(4*time.Minute), "a renewal that is half done")
}

func TestNATSWithTLSAndCredentials(t *testing.T) {
	asNewUser(t)
	certificate, authorities := writeCertificate(t), x509.NewCertPool()
	authorities.AddCert(certificate.Leaf)
	broker := testnats.Start(t, func(o *nats.Options) {
		o.Username, o.Password, o.AuthTimeout, o.TLSTimeout = "klms", "hunter2", 60, 60
		o.TLSConfig = &tls.Config{Certificates: []tls.Certificate{certificate}, ClientCAs: authorities, ClientAuth: tls.RequireAndVerifyClientCert}
	})
	line := "serve --listen 127.0.0.1:0 --nats-ca cert.pem --nats-cert cert.pem --nats-key key.pem --nats " + strings.Replace(broker.URL(), "//", "//klms:hunter2@", 1)
	connected, stop := start(t, line, "connected to NATS")
	stop()
	refused, stop := start(t, strings.Replace(line, "hunter2", "hunter3", 1), "NATS is failing")
	stop()
	assert.Contains(t, strings.ToLower(refused), "authorization")
	assert.NotContains(t, connected+refused, "hunter")
}

func TestNATSWithACredentialsFile(t *testing.T) {
	asNewUser(t)
	broker := testnats.Start(t, testnats.WithOperator(t, "user.creds"))
	_, stop := start(t, "serve --listen 127.0.0.1:0 --nats-creds user.creds --nats "+broker.URL(), "connected to NATS")
	stop()
}

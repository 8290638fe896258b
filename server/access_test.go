package server_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/klms-voice/klms/server/token"
)

var secret = []byte("a secret for tests, of 32 bytes or more")

func sign(t *testing.T, room string, rights ...string) string {
	t.Helper()
	signed, err := token.Sign(secret, token.Grant{Room: room, Rights: rights, Expires: time.Now().Add(time.Hour)})
	must(t, err)
	return signed
}

func bearer(signed string) http.Header { return http.Header{"Authorization": {"Bearer " + signed}} }

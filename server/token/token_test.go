package token_test

import (
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klms-voice/klms/server/token"
)

var testSecret = []byte("a secret for tests, of 32 bytes or more")

func TestAnyChangeToATokenIsNoticed(t *testing.T) {
	grant := token.Grant{Room: "två", Name: "Ada", Rights: []string{token.Talk}, Expires: time.Now().Add(time.Hour).Truncate(time.Second)}
	signed, err := token.Sign(testSecret, grant)
	require.NoError(t, err)
	verified, err := token.Verify(testSecret, signed)
	require.NoError(t, err)
	assert.Equal(t, grant, verified)

	for i := range signed {
		changed := []byte(signed)
		changed[i] ^= 1
		for _, bad := range []string{string(changed), signed[:i]} {
			_, err := token.Verify(testSecret, bad)
			assert.ErrorIs(t, err, token.ErrInvalid, bad)
		}
	}
}

func TestTokensFromOtherLibraries(t *testing.T) {
	later := time.Now().Add(time.Hour).Unix()
	for name, c := range map[string]struct {
		method jwt.SigningMethod
		key    any
		expiry any
		want   error
	}{
		"as documented":  {jwt.SigningMethodHS256, testSecret, later, nil},
		"expired":        {jwt.SigningMethodHS256, testSecret, 1, token.ErrExpired},
		"never expires":  {jwt.SigningMethodHS256, testSecret, nil, token.ErrInvalid},
		"unsigned":       {jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, later, token.ErrInvalid},
		"another method": {jwt.SigningMethodHS512, testSecret, later, token.ErrInvalid},
	} {
		signed, err := jwt.NewWithClaims(c.method, jwt.MapClaims{"room": "r", "rights": []string{"listen"}, "exp": c.expiry}).SignedString(c.key)
		require.NoError(t, err)
		grant, err := token.Verify(testSecret, signed)
		assert.Equal(t, c.want, err, name)
		assert.Equal(t, c.want == nil, grant.Allows(token.Listen), name)
	}
}

func TestShortSecretsAreRefused(t *testing.T) {
	_, err := token.Sign([]byte("hunter2"), token.Grant{})
	assert.ErrorContains(t, err, "at least 32")
	_, err = token.Verify(nil, "")
	assert.ErrorContains(t, err, "at least 32")
}

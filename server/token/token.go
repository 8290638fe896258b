// Package token signs and verifies the tokens that let people into a klms
// server. A token is a JWT, signed with HS256 and the server's secret.
package token

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/klms-voice/klms/internal/signal"
)

// The rights that a token can give.
const (
	Talk     = signal.Talk
	Listen   = signal.Listen
	Moderate = signal.Moderate
	// Admin opens the admin API for every room, and no room itself.
	Admin = "admin"
)

// MinSecretBytes is the shortest secret, as RFC 7518 demands for HS256.
const MinSecretBytes = 32

// The errors of Verify.
var (
	ErrInvalid = errors.New("the token is not valid")
	ErrExpired = errors.New("the token has expired")
)

// A Grant is what a token says.
type Grant struct {
	Room    string    `json:"room,omitempty"`
	Name    string    `json:"name,omitempty"` // if set, the bearer cannot choose another
	Rights  []string  `json:"rights"`
	Expires time.Time `json:"-"`
}

// Allows reports whether the Grant has a right.
func (g Grant) Allows(right string) bool { return slices.Contains(g.Rights, right) }

type claims struct {
	Grant
	jwt.RegisteredClaims
}

// CheckSecret refuses a secret that is short enough to be guessed from a token.
func CheckSecret(secret []byte) error {
	if len(secret) < MinSecretBytes {
		return fmt.Errorf("the secret has %d bytes and needs at least %d; make one with: openssl rand -hex 32", len(secret), MinSecretBytes)
	}
	return nil
}

// Sign returns the token for a Grant.
func Sign(secret []byte, grant Grant) (string, error) {
	if err := CheckSecret(secret); err != nil {
		return "", err
	}
	registered := jwt.RegisteredClaims{ExpiresAt: jwt.NewNumericDate(grant.Expires)}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims{grant, registered}).SignedString(secret)
}

// Verify returns the Grant of a token that the secret signed and that has not expired.
func Verify(secret []byte, token string) (Grant, error) {
	if err := CheckSecret(secret); err != nil {
		return Grant{}, err
	}
	var c claims
	_, err := jwt.ParseWithClaims(token, &c, func(*jwt.Token) (any, error) { return secret, nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithExpirationRequired(), jwt.WithStrictDecoding())
	switch {
	case errors.Is(err, jwt.ErrTokenExpired):
		return Grant{}, ErrExpired
	case err != nil:
		return Grant{}, ErrInvalid
	}
	c.Expires = c.ExpiresAt.Time
	return c.Grant, nil
}

// Link returns the link to a room of the server at base, such as https://voice.example.org.
func Link(base, room, token string) string {
	link := strings.TrimSuffix(base, "/") + "/r/" + url.PathEscape(room)
	if token == "" {
		return link
	}
	return link + "#" + signal.TokenFragment + token
}

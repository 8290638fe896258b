package testnats

import (
	"os"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/require"
)

// WithOperator lets in only the user whose credentials it writes to a file.
func WithOperator(tb testing.TB, credentialsFile string) func(*server.Options) {
	text := func(value string, err error) string {
		require.NoError(tb, err)
		return value
	}
	newKeys := func(kind nkeys.PrefixByte) (pair nkeys.KeyPair, public string) {
		pair, err := nkeys.CreatePair(kind)
		require.NoError(tb, err)
		return pair, text(pair.PublicKey())
	}
	operator, operatorKey := newKeys(nkeys.PrefixByteOperator)
	account, accountKey := newKeys(nkeys.PrefixByteAccount)
	user, userKey := newKeys(nkeys.PrefixByteUser)

	seed, err := user.Seed()
	require.NoError(tb, err)
	credentials, err := jwt.FormatUserConfig(text(jwt.NewUserClaims(userKey).Encode(account)), seed)
	require.NoError(tb, err)
	require.NoError(tb, os.WriteFile(credentialsFile, credentials, 0o600))
	accounts := new(server.MemAccResolver)
	require.NoError(tb, accounts.Store(accountKey, text(jwt.NewAccountClaims(accountKey).Encode(operator))))
	return func(o *server.Options) { o.TrustedKeys, o.AccountResolver = []string{operatorKey}, accounts }
}

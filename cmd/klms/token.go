package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/klms-voice/klms/internal/config"
	"github.com/klms-voice/klms/internal/signal"
	"github.com/klms-voice/klms/server/token"
)

const linkLifetime = 24 * time.Hour

var guestRights = []string{token.Talk, token.Listen}

func newTokenCommand() *cobra.Command {
	s := newSettings()
	var grant token.Grant
	var lifetime time.Duration
	var base *url.URL
	cmd := &cobra.Command{
		Use:   "token --room R [--name N] [--rights LIST] [--ttl DUR] [--url BASE]",
		Short: "Print a link that lets someone into a room",
		Long: `Print a link that lets someone into a room, or with --rights admin a token for the admin API.
It finds the secret and the URL as klms serve does, so run it with the same user, variables and file.`,
		Example: `  klms token --room standup
  klms token --room standup --name Ada --rights talk,listen,moderate --ttl 2h --url https://voice.example.org
  klms token --rights admin --ttl 10m`,
		Args: exactArgs(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if grant.Rights == nil {
				grant.Rights = guestRights
			}
			if err := checkGrant(grant, lifetime); err != nil {
				return usageError(cmd, err)
			}
			if err := s.load(); err != nil {
				return err
			}
			secret, err := s.secret(func(path string) {
				fmt.Fprintf(cmd.ErrOrStderr(), "klms: made a new secret in %s. If your server already has one, give it here too, as KLMS_SECRET or with --config.\n", path)
			})
			if err != nil {
				return err
			}
			grant.Expires = time.Now().Add(lifetime)
			printed, err := token.Sign(secret, grant)
			if err != nil {
				return err
			}
			if grant.Room != "" {
				printed = token.Link(cmp.Or(base, s.publicURL, s.localURL(s.listen)).String(), grant.Room, printed)
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), printed)
			return err
		},
		DisableFlagsInUseLine: true,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&grant.Room, "room", "", "the room `R` that the link opens")
	flags.StringVar(&grant.Name, "name", "", "name `N` that the others see (default: the bearer chooses)")
	flags.Var(config.Many(&grant.Rights, parseRight), "rights", "`LIST` of talk, listen and moderate, or admin (default talk,listen)")
	flags.Var(config.One(&lifetime, linkLifetime.String(), config.Duration), "ttl", "the link lets people in for `DUR`")
	flags.Var(config.One(&base, "", parseWebURL), "url", "`BASE` of the link (default: the server's public URL, or its listen address)")
	config.Lend(s.flags, flags, "config", "secret", "secret-file")
	return cmd
}

func parseRight(text string) (string, error) {
	if !slices.Contains([]string{token.Talk, token.Listen, token.Moderate, token.Admin}, text) {
		return "", fmt.Errorf("%q is not talk, listen, moderate or admin", text)
	}
	return text, nil
}

func checkGrant(grant token.Grant, lifetime time.Duration) error {
	switch admin := grant.Allows(token.Admin); {
	case lifetime == 0:
		return errors.New("every token expires; give --ttl a duration such as 24h")
	case admin && (grant.Room != "" || len(grant.Rights) > 1):
		return errors.New("an admin token controls every room and is no link; give it no --room and no other right")
	case !admin && grant.Room == "":
		return errors.New("name the room with --room")
	case !admin && !signal.ValidRoom(grant.Room):
		return fmt.Errorf("--room: %s", signal.RoomRule)
	case !signal.ValidName(grant.Name):
		return fmt.Errorf("--name: %s", signal.NameRule)
	}
	return nil
}

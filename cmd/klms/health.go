package main

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/klms-voice/klms/internal/config"
)

const healthTimeout = 3 * time.Second

func newHealthCommand() *cobra.Command {
	s := newSettings()
	cmd := &cobra.Command{
		Use:     "health [--listen HOST:PORT] [--config F]",
		Short:   "Check that the server on this machine answers",
		Long:    "Check that the server on this machine answers, for a container that has no other program to ask with.\nIt reads the same variables and file as klms serve.",
		Example: "  klms health\n  klms health --listen :9000",
		Args:    exactArgs(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := s.load(); err != nil {
				return err
			}
			request, err := http.NewRequestWithContext(cmd.Context(), http.MethodGet, s.localURL(s.listen).JoinPath("healthz").String(), nil)
			if err != nil {
				return err
			}
			// The certificate is not for localhost, and nothing private is sent.
			security := &tls.Config{InsecureSkipVerify: true}
			if s.publicURL != nil {
				security.ServerName = s.publicURL.Hostname()
			}
			client := http.Client{Timeout: healthTimeout, Transport: &http.Transport{TLSClientConfig: security, DisableKeepAlives: true}}
			response, err := client.Do(request)
			if err != nil {
				return fmt.Errorf("%w; if the server runs, give its address with --listen", err)
			}
			defer response.Body.Close()
			if response.StatusCode != http.StatusOK {
				return fmt.Errorf("%s answered %s", request.URL, response.Status)
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "ok")
			return err
		},
		DisableFlagsInUseLine: true,
	}
	config.Lend(s.flags, cmd.Flags(), "listen", "config")
	return cmd
}

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/pprof"
	"net/netip"
	"net/url"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/klms-voice/klms/internal/config"
	"github.com/klms-voice/klms/internal/progress"
	"github.com/klms-voice/klms/server"
	"github.com/klms-voice/klms/server/token"
	"github.com/klms-voice/klms/server/web"
)

const (
	// These bound a request. A WebSocket leaves them behind.
	readTimeout    = 10 * time.Second
	writeTimeout   = 2 * time.Minute
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 32 << 10

	lookupTimeout = 2 * time.Second
	// Of each kind of log line, so many a second are written, and then one in so many.
	logBurst = 100

	firstRoom = "lobby"
)

func newServeCommand() *cobra.Command {
	s := newSettings()
	cmd := &cobra.Command{
		Use:   "serve [--listen HOST:PORT] [--media-port N] [--advertise IP] [--config F]",
		Short: "Run the voice server and its page",
		Long: `Run the voice server and its page, and print a link to a room.

With no flags it serves this machine alone. Once others can reach it, everyone needs a link from klms token.
Each flag is also a variable (KLMS_MEDIA_PORT) and a key of the file (media-port). A flag overrides a
variable, which overrides the file. SIGTERM drains the server, and Ctrl-C stops it at once.`,
		Example: `  klms serve
  klms serve --listen :443 --media-port 8081 --public-url https://voice.example.org --acme
  klms serve --config configs/klms.yaml`,
		Args: exactArgs(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := s.load(); err != nil {
				return err
			}
			return s.serve(cmd.Context(), cmd.OutOrStdout(), newLogger(cmd.ErrOrStderr(), s.logLevel))
		},
		DisableFlagsInUseLine: true,
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().AddFlagSet(s.flags)
	return cmd
}

// newLogger writes JSON, except to a terminal.
func newLogger(to io.Writer, level zapcore.Level) *zap.Logger {
	format := zap.NewProductionEncoderConfig()
	format.EncodeTime, format.EncodeDuration = zapcore.ISO8601TimeEncoder, zapcore.StringDurationEncoder
	encoder := zapcore.NewJSONEncoder(format)
	if progress.Columns(to) > 0 {
		encoder = zapcore.NewConsoleEncoder(format)
	}
	core := zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(to)), level)
	return zap.New(zapcore.NewSamplerWithOptions(core, time.Second, logBurst, logBurst))
}

func (s *settings) serve(ctx context.Context, stdout io.Writer, log *zap.Logger) error {
	security, err := s.tlsConfig(log)
	if err != nil {
		return err
	}
	listener, err := listen(ctx, s.listen, "--listen")
	if err != nil {
		return err
	}
	defer listener.Close()
	registry := prometheus.NewRegistry()
	options, err := s.serverConfig(ctx, listener.Addr().(*net.TCPAddr).AddrPort().Addr(), log)
	if err != nil {
		return err
	}
	options.Metrics = registry
	voice, err := server.New(options)
	if _, isSocket := errors.AsType[*net.OpError](err); isSocket {
		return fmt.Errorf("%w; stop what uses that port, or choose another", err)
	} else if err != nil {
		return err
	}
	defer voice.Close()

	failed := make(chan error, 2)
	if s.metricsListen != "" {
		private, err := listen(ctx, s.metricsListen, "--metrics-listen")
		if err != nil {
			return err
		}
		back := newHTTPServer(monitoring(registry), log)
		defer back.Close()
		go func() { failed <- back.Serve(private) }()
		log.Info("serving metrics", zap.Stringer("listen", private.Addr()))
	}
	front := newHTTPServer(voice, log)
	defer front.Close()
	go func() {
		if front.TLSConfig = security; security != nil {
			failed <- front.ServeTLS(listener, "", "")
		} else {
			failed <- front.Serve(listener)
		}
	}()
	log.Info("serving", zap.String("version", releaseName()), zap.Stringer("listen", listener.Addr()),
		zap.Int("media-port", voice.MediaPort()), zap.Bool("tokens", options.Secret != nil))
	if err := s.invite(stdout, cmp.Or(s.publicURL, s.localURL(listener.Addr().String())), options.Secret); err != nil {
		return err
	}

	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	if errors.Is(context.Cause(ctx), errTerminated) {
		log.Info("draining", zap.Int("participants", voice.Stats().Participants), zap.Duration("timeout", s.drainTimeout))
		deadline, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.drainTimeout)
		defer cancel()
		voice.Drain(deadline)
	}
	return nil
}

func (s *settings) serverConfig(ctx context.Context, listen netip.Addr, log *zap.Logger) (options server.Config, err error) {
	options = s.server
	options.Page, options.Logger, options.NATSOptions = web.Handler(), log, s.natsOptions()
	if names := config.UnknownVariables(s.flags); len(names) > 0 {
		log.Warn("ignoring variables that name no setting", zap.Strings("variables", names))
	}
	if s.needsTokens(listen) {
		options.Secret, err = s.secret(func(path string) { log.Info("made a secret; links last as long as its file", zap.String("file", path)) })
		if err != nil {
			return options, err
		}
		if options.MediaPort == 0 {
			log.Warn("the media port changes at each start; for a firewall or NAT, fix it with --media-port")
		}
	}
	if s.publicURL != nil && len(options.Advertise) == 0 {
		ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
		defer cancel()
		if options.PublicAddresses, err = net.DefaultResolver.LookupNetIP(ctx, "ip", s.publicURL.Hostname()); err != nil {
			log.Warn("cannot find the public URL's address; behind NAT, give it with --advertise", zap.Error(err))
		}
	}
	return options, nil
}

func listen(ctx context.Context, address, flag string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with %s", err, flag)
	}
	return listener, nil
}

func newHTTPServer(handler http.Handler, log *zap.Logger) *http.Server {
	return &http.Server{
		Handler: handler, ErrorLog: zap.NewStdLog(log), MaxHeaderBytes: maxHeaderBytes,
		ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout,
	}
}

// monitoring leaves out the profiler's page for the command line, which may hold a secret.
func monitoring(registry *prometheus.Registry) http.Handler {
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	routes.HandleFunc("GET /debug/pprof/", pprof.Index)
	routes.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	routes.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	return routes
}

// localURL is where this machine reaches a server that listens at an address.
func (s *settings) localURL(listen string) *url.URL {
	host, port, _ := net.SplitHostPort(listen) // parseHostPort has checked it
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	local := &url.URL{Scheme: "http", Host: net.JoinHostPort(host, port)}
	if s.acme || s.tlsCert != "" {
		local.Scheme = "https"
	}
	return local
}

func (s *settings) invite(stdout io.Writer, base *url.URL, secret []byte) (err error) {
	var signed, advice string
	if secret != nil {
		if signed, err = token.Sign(secret, token.Grant{Room: firstRoom, Rights: guestRights, Expires: time.Now().Add(linkLifetime)}); err != nil {
			return err
		}
		advice = "It lets anyone in for a day. Make more with: " + s.tokenCommand(base) + "\n"
	}
	_, err = fmt.Fprintf(stdout, "Open this link in two browsers, and talk:\n\n  %s\n\n%s", token.Link(base.String(), firstRoom, signed), advice)
	return err
}

// tokenCommand repeats the flags without which klms token would make links to another server.
func (s *settings) tokenCommand(base *url.URL) string {
	command := "klms token --room NAME --url " + base.String()
	if s.configFile != "" {
		command += fmt.Sprintf(" --config %q", s.configFile)
	}
	if s.secretFile != "" {
		command += fmt.Sprintf(" --secret-file %q", s.secretFile)
	}
	return command
}

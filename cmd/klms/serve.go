package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/klms-voice/klms/server"
	"github.com/klms-voice/klms/server/web"
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
)

// serveOptions are the flags of serve.
type serveOptions struct {
	Listen    string
	MediaPort uint16
	Advertise []string
	Talkers   int
	LogLevel  string
}

func newServeCommand() *cobra.Command {
	var options serveOptions
	var configPath string
	cmd := &cobra.Command{
		Use:     "serve [--listen HOST:PORT] [--media-port N] [--advertise IP] [--config F]",
		Short:   "Run the voice server and its page",
		Example: "  klms serve\n  klms serve --listen :8080 --media-port 50000 --advertise 203.0.113.7",
		Args:    exactArgs(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if configPath != "" {
				if err := applyConfig(cmd.Flags(), configPath); err != nil {
					return err
				}
			}
			return serve(cmd.Context(), options, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
		DisableFlagsInUseLine: true,
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Listen, "listen", "127.0.0.1:8080", "`HOST:PORT` of the page and the signalling")
	flags.Uint16Var(&options.MediaPort, "media-port", 0, "UDP port `N` for all media (default: any free one)")
	flags.StringSliceVar(&options.Advertise, "advertise", nil, "`IP` at which clients reach the media port; may be repeated (default: this machine's)")
	flags.IntVar(&options.Talkers, "talkers", 3, "forward each room's loudest `N` talkers")
	flags.StringVar(&options.LogLevel, "log-level", "info", "`LEVEL` of the log: debug, info, warn or error")
	flags.StringVar(&configPath, "config", "", "YAML file `F` whose keys are the names of these flags; a flag overrides it")
	return cmd
}

func (o serveOptions) serverConfig(logs io.Writer) (server.Config, error) {
	config := server.Config{Page: web.Handler(), MediaPort: int(o.MediaPort), Talkers: o.Talkers}
	for _, text := range o.Advertise {
		address, err := netip.ParseAddr(text)
		if err != nil || address.IsUnspecified() {
			return config, fmt.Errorf("--advertise: %q is not an IP address that a client could reach", text)
		}
		config.Advertise = append(config.Advertise, address)
	}
	level, err := zapcore.ParseLevel(o.LogLevel)
	if err != nil {
		return config, fmt.Errorf("--log-level: %w", err)
	}
	encoder := zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig())
	config.Logger = zap.New(zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(logs)), level))
	return config, nil
}

func serve(ctx context.Context, options serveOptions, stdout, stderr io.Writer) error {
	config, err := options.serverConfig(stderr)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", options.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	address := listener.Addr().(*net.TCPAddr)
	voice, err := server.New(config)
	if err != nil {
		return err
	}
	defer voice.Close()

	host := address.IP.String()
	if address.IP.IsUnspecified() {
		host = "localhost"
	}
	config.Logger.Info("serving", zap.Stringer("listen", address), zap.Int("media-port", voice.MediaPort()))
	fmt.Fprintf(stdout, "Open this link in two browsers, and talk:\n\n  http://%s/r/lobby\n\n", net.JoinHostPort(host, strconv.Itoa(address.Port)))

	httpServer := &http.Server{Handler: voice, ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout, ErrorLog: zap.NewStdLog(config.Logger)}
	defer context.AfterFunc(ctx, func() { _ = httpServer.Close() })()
	if err := httpServer.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

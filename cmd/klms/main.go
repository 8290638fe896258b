// Command klms is a voice server, its client, and the tools of its codec.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/klms-voice/klms/internal/config"
)

// exitInterrupted is what shells report for Ctrl-C.
const exitInterrupted = 130

func main() {
	// The FLAC library logs a line for every frame of a 24 kHz file. Our own logs go through zap.
	log.SetOutput(io.Discard)

	os.Exit(run(untilSignalled(), os.Args[1:], os.Stdout, os.Stderr))
}

// errTerminated tells SIGTERM, on which a server drains, from Ctrl-C.
var errTerminated = fmt.Errorf("terminated: %w", context.Canceled)

func untilSignalled() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		first := <-signals
		signal.Stop(signals) // a second one ends the program at once
		if first == syscall.SIGTERM {
			cancel(errTerminated)
		}
		cancel(nil)
	}()
	return ctx
}

// run runs one command line and returns its exit status.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return 0
	case errors.Is(err, context.Canceled):
		fmt.Fprintln(stderr, "klms: interrupted")
		return exitInterrupted
	default:
		fmt.Fprintln(stderr, "klms:", err)
		return 1
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "klms",
		Short: "A voice server and its layered speech codec",
		Example: `  klms serve                                  run a server, and open the link that it prints
  klms call http://localhost:8080/r/lobby     join a room from the terminal
  klms simulate --loss 10 talk.wav out.wav    hear what a bad link does to a recording`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(flagError)
	root.SetVersionTemplate("{{.Version}}\n")
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Server:", newServeCommand(), newTokenCommand(), newHealthCommand())
	group("Calls:", newCallCommand(), newSimulateCommand(), newLoadtestCommand())
	group("Files:", newEncodeCommand(), newTruncateCommand(), newDecodeCommand(), newInfoCommand())
	root.AddCommand(newVersionCommand())
	return root
}

// exactArgs is cobra.ExactArgs with the usage in its message.
func exactArgs(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if err := cobra.ExactArgs(n)(cmd, args); err != nil {
			return usageError(cmd, err)
		}
		return nil
	}
}

// flagError says what a flag takes, where the library would name one of Go's parsers.
func flagError(cmd *cobra.Command, err error) error {
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		err = fmt.Errorf("--%s: %w", bad.GetFlag().Name, config.Explain(bad.GetFlag(), bad.GetValue(), bad.Unwrap()))
	}
	return usageError(cmd, err)
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nusage: %s\nRun '%s --help' for examples", err, cmd.UseLine(), cmd.CommandPath())
}

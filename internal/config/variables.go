package config

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"
)

const variablePrefix = "KLMS_"

// FromVariables sets the flags that the command line left alone, --media-port from KLMS_MEDIA_PORT.
func FromVariables(flags *pflag.FlagSet) error {
	var errs []error
	flags.VisitAll(func(flag *pflag.Flag) {
		name := variablePrefix + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if text := strings.TrimSpace(os.Getenv(name)); text != "" && !flag.Changed {
			flag.Changed = true
			if err := flag.Value.Set(text); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", name, Explain(flag, text, err)))
			}
		}
	})
	return errors.Join(errs...)
}

// UnknownVariables name no flag. They are not errors, because other programs set them too:
// Kubernetes does for a service named klms.
func UnknownVariables(flags *pflag.FlagSet) (names []string) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if rest, ours := strings.CutPrefix(name, variablePrefix); ours && flags.Lookup(flagFor(rest)) == nil {
			names = append(names, name)
		}
	}
	return names
}

func flagFor(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "-")) }

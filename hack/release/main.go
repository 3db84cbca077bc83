// Command release packages the programs that the Makefile has built in bin/.
// An archive and an installation hold the same files in the same places.
//
//	release dist PLATFORM...
//	release install -prefix DIR [-destdir DIR]
//	release uninstall -prefix DIR [-destdir DIR]
//
// It runs at the top of the checkout.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	switch {
	case len(args) > 1 && args[0] == "dist":
		return dist(ctx, args[1:])
	case len(args) == 0 || (args[0] != "install" && args[0] != "uninstall"):
		return errors.New("this program is run by make dist, make install and make uninstall")
	}
	flags := flag.NewFlagSet(args[0], flag.ContinueOnError)
	given := flags.String("prefix", "", "the directory above bin")
	destdir := flags.String("destdir", "", "a staging directory to put in front of the prefix")
	if err := flags.Parse(args[1:]); err != nil {
		return err
	}
	prefix, err := expandPrefix(*given)
	if err != nil {
		return err
	}
	root := filepath.Join(*destdir, prefix)
	if args[0] == "uninstall" {
		if err := uninstall(root); err != nil {
			return err
		}
		fmt.Printf("Removed alicectl from %s. Projects, settings and services are as they were.\n", root)
		return nil
	}
	if err := install(ctx, root); err != nil {
		return err
	}
	fmt.Printf("Installed %s.\n", filepath.Join(root, programPath))
	if bin := filepath.Join(prefix, "bin"); *destdir == "" && !slices.Contains(filepath.SplitList(os.Getenv("PATH")), bin) {
		fmt.Printf("%s is not on your PATH. Add it, here and in your shell's start-up file.\n", bin)
	}
	return nil
}

// expandPrefix resolves ~, which sh and zsh leave alone in PREFIX=~/x.
func expandPrefix(prefix string) (string, error) {
	if prefix == "~" || strings.HasPrefix(prefix, "~/") {
		home, err := os.UserHomeDir()
		return filepath.Join(home, prefix[1:]), err
	}
	if !filepath.IsAbs(prefix) {
		return "", fmt.Errorf("PREFIX must be an absolute path, not %q", prefix)
	}
	return prefix, nil
}

// Command audit-verifier checks bundles and receipts against docs/reference/audit-format.md.
//
// It shares no code with Lockgate: trees and signatures are checked by golang.org/x/mod/sumdb,
// which guards Go's own checksum database.
package main

import (
	"flag"
	"fmt"
	"os"
)

const usage = `usage: audit-verifier BUNDLE-DIR --key FILE [--since OLD-CHECKPOINT] [--witness KEY]...
       audit-verifier RECEIPT-FILE --key FILE [--witness KEY]...`

func main() {
	flags := flag.NewFlagSet("audit-verifier", flag.ExitOnError)
	flags.Usage = func() { fmt.Fprintln(os.Stderr, usage) }
	keyFile := flags.String("key", "", "")
	sinceFile := flags.String("since", "", "")
	var witnesses []witness
	flags.Func("witness", "", func(text string) error {
		w, err := readWitness(text)
		witnesses = append(witnesses, w)
		return err
	})

	var paths []string
	for flags.Parse(os.Args[1:]); flags.NArg() > 0; flags.Parse(flags.Args()[1:]) {
		paths = append(paths, flags.Arg(0))
	}
	if len(paths) != 1 || *keyFile == "" {
		flags.Usage()
		os.Exit(2)
	}
	summary, err := verify(paths[0], *keyFile, *sinceFile, witnesses)
	if err != nil {
		fmt.Fprintln(os.Stderr, "FAILED:", err)
		os.Exit(1)
	}
	fmt.Println("ok:", summary)
}

func verify(path, keyFile, sinceFile string, witnesses []witness) (string, error) {
	trusted, err := readTrustedKeys(keyFile)
	if err != nil {
		return "", fmt.Errorf("%s: %w", keyFile, err)
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", err
	case info.IsDir():
		return verifyBundle(path, trusted, sinceFile, witnesses)
	case sinceFile != "":
		return "", fmt.Errorf("--since needs a bundle, and %s is not a directory", path)
	default:
		return verifyReceipt(path, trusted, witnesses)
	}
}

package main

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// tlog's arithmetic overflows on trees of about 2^62 leaves.
const maxSize = 1 << 60

// keyring holds verifier keys by their spelling.
type keyring map[string]note.Verifier

type checkpoint struct {
	origin string
	size   int64
	root   tlog.Hash
	key    string
}

func readTrustedKeys(path string) (keyring, error) {
	text, err := readSaved(path)
	if err != nil {
		return nil, err
	}
	return parseKeys(strings.Fields(string(text)))
}

func parseKeys(lines []string) (keyring, error) {
	keys := keyring{}
	for n, line := range lines {
		verifier, err := note.NewVerifier(line)
		if err != nil {
			return nil, fmt.Errorf("key %d: %w", n+1, err)
		}
		keys[line] = verifier
	}
	return keys, nil
}

// readSaved reads a file that a person has saved, perhaps with a byte order mark or CRLF.
func readSaved(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\uFEFF")))
	return append(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), '\n'), err
}

func openCheckpoint(signed []byte, trusted keyring) (checkpoint, error) {
	for key, verifier := range trusted {
		tree, err := openNote(signed, verifier)
		if errors.As(err, new(*note.UnverifiedNoteError)) {
			continue
		} else if err == nil && tree.origin != verifier.Name() {
			err = errors.New("expected the key's name on line 1")
		}
		tree.key = key
		return tree, err
	}
	return checkpoint{}, errors.New("not signed by a trusted key")
}

func openNote(signed []byte, verifier note.Verifier) (checkpoint, error) {
	opened, err := note.Open(signed, note.VerifierList(verifier))
	if err != nil {
		return checkpoint{}, err
	}
	// Package note allows further signatures and spare bits in base64; the format does not.
	raw, _ := base64.StdEncoding.DecodeString(opened.Sigs[0].Base64)
	signature := fmt.Sprintf("— %s %s\n", verifier.Name(), base64.StdEncoding.EncodeToString(raw))
	lines := strings.Split(opened.Text, "\n")
	if string(signed) != opened.Text+"\n"+signature || len(lines) != 4 {
		return checkpoint{}, errors.New("expected an origin, a size, a root and one signature")
	}
	size, err := parseSize(lines[1])
	if err != nil {
		return checkpoint{}, err
	}
	root, err := parseBase64Hash(lines[2])
	return checkpoint{origin: lines[0], size: size, root: root}, err
}

func parseSize(text string) (int64, error) {
	size, err := strconv.ParseInt(text, 10, 64)
	if err != nil || size < 0 || size > maxSize || strconv.FormatInt(size, 10) != text {
		return 0, fmt.Errorf("%q is not a number of records", text)
	}
	return size, nil
}

func parseBase64Hash(text string) (tlog.Hash, error) {
	hash, err := tlog.ParseHash(text)
	if err != nil || hash.String() != text {
		return hash, fmt.Errorf("%q is not a hash in canonical base64", text)
	}
	return hash, nil
}

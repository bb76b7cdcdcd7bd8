package main

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// The code of C2SP's Ed25519 cosignatures, which package note does not know.
const cosignatureV1 = 4

// cosignatureLines matches a checkpoint as a witness keeps it. The first group is the log's signature.
var cosignatureLines = regexp.MustCompile(`(\n\n— .*\n)(— .*\n)+$`)

// witness is a note.Verifier for cosignatures.
type witness struct {
	name   string
	id     uint32
	public ed25519.PublicKey
}

// cosignature is a cosigned checkpoint, and the proof that it extends another.
type cosignature struct {
	Checkpoint string
	Proof      []string
}

// readWitness takes a witness's key, or the name of a file that holds it.
func readWitness(text string) (witness, error) {
	if saved, err := readSaved(text); err == nil {
		text = strings.TrimSpace(string(saved))
	}
	name, rest, _ := strings.Cut(text, "+")
	id, encoded, _ := strings.Cut(rest, "+")
	key, err := base64.StdEncoding.DecodeString(encoded)
	hash := sha256.Sum256(append([]byte(name+"\n"), key...))
	if err != nil || len(key) != 1+ed25519.PublicKeySize || key[0] != cosignatureV1 ||
		id != fmt.Sprintf("%x", hash[:4]) {
		return witness{}, errors.New("expected a witness's Ed25519 key, spelled NAME+ID+KEY")
	}
	return witness{name, binary.BigEndian.Uint32(hash[:]), key[1:]}, nil
}

func (w witness) Name() string    { return w.name }
func (w witness) KeyHash() uint32 { return w.id }

func (w witness) Verify(body, signature []byte) bool {
	if len(signature) != 8+ed25519.SignatureSize {
		return false
	}
	message := fmt.Sprintf("cosignature/v1\ntime %d\n%s", binary.BigEndian.Uint64(signature), body)
	return ed25519.Verify(w.public, []byte(message), signature[8:])
}

// checkWitnesses demands that each witness has cosigned a tree that extends last, and says when.
// A cosignature vouches for nothing before its time.
func checkWitnesses(witnesses []witness, all []cosignature, last checkpoint) (string, error) {
	said := ""
	for _, w := range witnesses {
		when, err := w.check(all, last)
		if err != nil {
			return "", fmt.Errorf("witness %s: %w", w.name, err)
		}
		said += fmt.Sprintf("; cosigned by %s at %s", w.name, when.UTC().Format(time.RFC3339))
	}
	return said, nil
}

func (w witness) check(all []cosignature, last checkpoint) (time.Time, error) {
	for _, claim := range all {
		tree, err := openNote([]byte(claim.Checkpoint), w)
		if errors.As(err, new(*note.UnverifiedNoteError)) {
			continue
		} else if err != nil {
			return time.Time{}, err
		}
		return claim.time(), tree.extends(last, claim.Proof)
	}
	return time.Time{}, errors.New("it has not cosigned these records")
}

// time reads the seconds that follow the key's id, in a note that has been verified.
func (c cosignature) time() time.Time {
	words := strings.Fields(c.Checkpoint)
	signature, _ := base64.StdEncoding.DecodeString(words[len(words)-1])
	return time.Unix(int64(binary.BigEndian.Uint64(signature[4:])), 0)
}

func (c checkpoint) extends(older checkpoint, hashes []string) error {
	proof, err := parseProof(hashes)
	if err == nil && older.size > 0 {
		err = tlog.CheckTree(proof, c.size, c.root, older.size, older.root)
	}
	if err != nil || c.origin != older.origin {
		return errors.New("its checkpoint is not shown to extend these records")
	}
	return nil
}

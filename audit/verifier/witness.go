package main

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// The code of C2SP's Ed25519 cosignatures, which package note does not know.
const cosignatureV1 = 4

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

// checkWitnesses demands that each witness has cosigned a tree that extends last.
func checkWitnesses(witnesses []witness, all []cosignature, last checkpoint) error {
	for _, w := range witnesses {
		if err := w.check(all, last); err != nil {
			return fmt.Errorf("witness %s: %w", w.name, err)
		}
	}
	return nil
}

func (w witness) check(all []cosignature, last checkpoint) error {
	for _, claim := range all {
		tree, err := openNote([]byte(claim.Checkpoint), w)
		if errors.As(err, new(*note.UnverifiedNoteError)) {
			continue
		} else if err != nil {
			return err
		}
		return tree.extends(last, claim.Proof)
	}
	return errors.New("it has not cosigned these records")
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

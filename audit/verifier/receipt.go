package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

type receipt struct {
	Call         string
	Checkpoint   string
	Cosignatures []cosignature
	Records      []struct {
		provenRecord
		Payloads map[string]struct{ Salt, JSON string }
	}
}

func verifyReceipt(path string, trusted keyring, witnesses []witness) (string, error) {
	text, err := readSaved(path)
	if err != nil {
		return "", err
	}
	var claim receipt
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&claim); err != nil {
		return "", fmt.Errorf("not a receipt: %w", err)
	}
	if _, err := decoder.Token(); err != io.EOF || len(claim.Records) == 0 {
		return "", errors.New("not a receipt: expected one object, with one or more records")
	}
	if err := refuseRepeats(json.NewDecoder(bytes.NewReader(text))); err != nil {
		return "", fmt.Errorf("not a receipt: %w", err)
	}
	tree, err := openCheckpoint([]byte(claim.Checkpoint), trusted)
	if err != nil {
		return "", fmt.Errorf("checkpoint: %w", err)
	}
	cosigners, err := checkWitnesses(witnesses, claim.Cosignatures, tree)
	if err != nil {
		return "", err
	}
	previous := int64(-1)
	for _, entry := range claim.Records {
		opened, err := entry.open(tree)
		if err != nil {
			return "", err
		}
		if entry.Index <= previous || opened.Call == nil || *opened.Call != claim.Call {
			return "", fmt.Errorf("record %d is out of order, or not of this call", entry.Index)
		}
		previous = entry.Index
		for name, payload := range entry.Payloads {
			if err := opened.checkPayload(name, payload.Salt, []byte(payload.JSON)); err != nil {
				return "", err
			}
		}
	}
	return fmt.Sprintf("%d records of call %q are in %s%s",
		len(claim.Records), claim.Call, tree.origin, cosigners), nil
}

// refuseRepeats reads one value, and fails if an object in it has a key twice, in any letter case.
// Decode keeps the last, and a reader might believe the unchecked first.
func refuseRepeats(decoder *json.Decoder) error {
	opening, err := decoder.Token()
	if _, nests := opening.(json.Delim); !nests {
		return err
	}
	seen := map[string]bool{}
	for decoder.More() {
		if opening == json.Delim('{') {
			key, err := decoder.Token()
			if err != nil {
				return err
			}
			folded := strings.ToLower(strings.ToUpper(fmt.Sprint(key)))
			if seen[folded] {
				return fmt.Errorf("the key %q is repeated", key)
			}
			seen[folded] = true
		}
		if err := refuseRepeats(decoder); err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}

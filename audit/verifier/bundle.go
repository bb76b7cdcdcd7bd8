package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/mod/sumdb/tlog"
)

var payloadLine = regexp.MustCompile(
	`^\{"record":([0-9]+),"name":("(?:[^"\\]|\\.)*"),"salt":"([0-9a-f]+)","value":(.*)\}$`)

// bundle is read into memory whole: this program is meant to be short enough to review.
type bundle struct {
	trusted keyring
	signed  checkpoint
	tree    *tree
	first   int64
	records []record
	later   []record
	kept    map[payloadID]bool
	// last is the checkpoint of the later erasures, or else the signed one.
	last     checkpoint
	cosigned []cosignature
}

type payloadID struct {
	record int64
	name   string
}

func verifyBundle(dir string, trusted keyring, sinceFile string, witnesses []witness) (string, error) {
	b := &bundle{
		trusted: trusted,
		tree:    &tree{hashes: map[int64]tlog.Hash{}},
		kept:    map[payloadID]bool{},
	}
	for _, file := range []struct {
		name     string
		optional bool
		check    func(lines []string) error
	}{
		{"checkpoint", false, b.checkCheckpoint},
		{"key", false, b.checkKey},
		{"start", true, b.checkStart},
		{"records.jsonl", false, b.checkRecords},
		{"payloads.jsonl", false, b.checkPayloads},
		{"erasures.jsonl", true, b.checkErasures},
		{"cosignatures.jsonl", true, b.readCosignatures},
	} {
		lines, err := readLines(filepath.Join(dir, file.name))
		if err == nil {
			err = file.check(lines)
		}
		if err != nil && !(file.optional && errors.Is(err, fs.ErrNotExist)) {
			return "", fmt.Errorf("%s: %w", file.name, err)
		}
	}
	if err := b.checkAbsences(); err != nil {
		return "", err
	}
	cosigners, err := checkWitnesses(witnesses, b.cosigned, b.last)
	if err != nil {
		return "", err
	}
	if sinceFile != "" {
		if err := b.checkSince(sinceFile); err != nil {
			return "", fmt.Errorf("%s: %w", sinceFile, err)
		}
	}
	return fmt.Sprintf("%d records of %s from record %d on, with %d payloads%s",
		len(b.records), b.signed.origin, b.first, len(b.kept), cosigners), nil
}

func readLines(path string) ([]string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	lines := strings.Split(string(text), "\n")
	if lines[len(lines)-1] != "" {
		return nil, errors.New("the last line does not end in a newline")
	}
	return lines[:len(lines)-1], nil
}

func (b *bundle) checkCheckpoint(lines []string) (err error) {
	b.signed, err = openCheckpoint([]byte(strings.Join(lines, "\n")+"\n"), b.trusted)
	b.last = b.signed
	return err
}

func (b *bundle) checkKey(lines []string) error {
	listed, err := parseKeys(lines)
	if err == nil && listed[b.signed.key] == nil {
		err = errors.New("it does not hold the key that signed the checkpoint")
	}
	return err
}

func (b *bundle) checkStart(lines []string) (err error) {
	if len(lines) == 0 {
		return errors.New("it is empty")
	}
	b.tree, err = treeFrom(lines)
	return err
}

func (b *bundle) checkRecords(lines []string) error {
	b.first = b.tree.size
	for _, line := range lines {
		parsed, err := parseRecord(b.tree.size, []byte(line))
		if err == nil {
			err = b.tree.add([]byte(line))
		}
		if err != nil {
			return err
		}
		b.records = append(b.records, parsed)
	}
	if b.tree.size != b.signed.size {
		return fmt.Errorf("it ends after %d records, but %d are signed", b.tree.size, b.signed.size)
	}
	if err := b.tree.beginsWith(b.signed); err != nil {
		return fmt.Errorf("against the checkpoint: %w", err)
	}
	return nil
}

func (b *bundle) checkPayloads(lines []string) error {
	previous := payloadID{record: -1}
	for n, line := range lines {
		id, err := b.checkPayload(line)
		if err != nil {
			return fmt.Errorf("line %d: %w", n+1, err)
		}
		if id.record < previous.record || id.record == previous.record && id.name <= previous.name {
			return fmt.Errorf("line %d is repeated or out of order", n+1)
		}
		b.kept[id], previous = true, id
	}
	return nil
}

func (b *bundle) checkPayload(line string) (id payloadID, err error) {
	parts := payloadLine.FindStringSubmatch(line)
	if parts == nil || json.Unmarshal([]byte(parts[2]), &id.name) != nil {
		return id, errors.New("not a payload")
	}
	if id.record, err = parseSize(parts[1]); err != nil || id.record < b.first || id.record >= b.tree.size {
		return id, fmt.Errorf("the bundle has no record %s", parts[1])
	}
	return id, b.records[id.record-b.first].checkPayload(id.name, parts[3], []byte(parts[4]))
}

func (b *bundle) checkErasures(lines []string) error {
	var head struct {
		Checkpoint string
		Proof      []string
	}
	if len(lines) == 0 || json.Unmarshal([]byte(lines[0]), &head) != nil {
		return errors.New("expected a later checkpoint on line 1")
	}
	later, err := openCheckpoint([]byte(head.Checkpoint), b.trusted)
	if err != nil {
		return err
	}
	if err := later.extends(b.signed, head.Proof); err != nil {
		return err
	}
	b.last = later
	for _, line := range lines[1:] {
		var claim provenRecord
		if err := json.Unmarshal([]byte(line), &claim); err != nil {
			return err
		}
		erasure, err := claim.open(later)
		if err != nil {
			return err
		}
		b.later = append(b.later, erasure)
	}
	return nil
}

func (b *bundle) readCosignatures(lines []string) error {
	return json.Unmarshal([]byte("["+strings.Join(lines, ",")+"]"), &b.cosigned)
}

func (b *bundle) checkAbsences() error {
	erasures := b.later
	for _, r := range b.records {
		if r.Event == "audit.erased" {
			erasures = append(erasures, r)
		}
	}
	for _, r := range b.records {
		for name := range r.Payloads {
			if !b.kept[payloadID{r.index, name}] && !explained(r, name, erasures) {
				return fmt.Errorf("no erasure explains the missing payload %q of record %d", name, r.index)
			}
		}
	}
	return nil
}

func explained(r record, name string, erasures []record) bool {
	for _, withheld := range r.Withheld {
		if withheld == name {
			return true
		}
	}
	for _, erasure := range erasures {
		if erasure.erases(r) {
			return true
		}
	}
	return false
}

func (b *bundle) checkSince(path string) error {
	text, err := readSaved(path)
	if err != nil {
		return err
	}
	older, err := openCheckpoint(cosignatureLines.ReplaceAll(text, []byte("$1")), b.trusted)
	switch {
	case err != nil:
		return err
	case older.origin != b.signed.origin:
		return errors.New("it is of another log")
	case older.size < b.first:
		return errors.New("it ends before the bundle starts")
	}
	return b.tree.beginsWith(older)
}

//! Payloads at rest, and the working copies of those that the log does not keep as they are.

use lockgate_audit::{Payload, Record, Salt};
use lockgate_core::Logged;
use lockgate_wire::Json;
use serde_json::value::RawValue;

use crate::sql::{Connection, Rows};
use crate::tx::View;
use crate::{Error, Result, Sealed};

/// A payload's id is its record's index times this, plus its place among that record's payloads.
pub(super) const SLOTS: u64 = 256;
const DAMAGED: Error = Error::Damaged("a payload");
/// A payload of more bytes is written by itself, and is not left to pile up with others.
const LARGE: usize = 64 << 10;

/// Payloads that wait to be written together, in the order of their ids.
#[derive(Default)]
pub(super) struct Unwritten {
    payloads: Rows,
    working_copies: Rows,
}

impl Unwritten {
    /// Makes `payload` one of the record with this index.
    pub(super) fn attach(
        &mut self,
        db: &dyn Connection,
        index: u64,
        record: &mut Record,
        payload: &Sealed,
    ) -> Result<()> {
        let Sealed { name, digest, logged, working_copy } = payload;
        if let (Some(copy), Some(call)) = (working_copy, &record.call) {
            self.working_copies.push((index, &**name, (call, &**copy)));
        }
        let id = index * SLOTS + record.payloads.len() as u64;
        match logged {
            Logged::Nothing => return Ok(()),
            Logged::Digest => record.withheld.push(name.to_string()),
            Logged::Whole(sealed) | Logged::Masked(sealed) if sealed.len() > LARGE => {
                self.write(db)?;
                db.insert_large_payload(id, name, sealed)?;
            }
            Logged::Whole(sealed) | Logged::Masked(sealed) => {
                self.payloads.push((id, &**name, (true, &**sealed)));
            }
        }
        record.payloads.insert(name.to_string(), *digest);
        if let Logged::Masked(_) = logged {
            let names = record.detail.entry("masked").or_insert(Vec::<String>::new().into());
            names.as_array_mut().into_iter().for_each(|names| names.push((**name).into()));
        }
        Ok(())
    }

    pub(super) fn write(&mut self, db: &dyn Connection) -> Result<()> {
        self.payloads.execute(db, "INSERT INTO payloads (id, name, live, sealed) ?ROWS")?;
        let sql = "INSERT INTO working_copies (record, name, call, sealed) ?ROWS";
        self.working_copies.execute(db, sql)
    }
}

impl View<'_> {
    /// A value that a record brought: as it was while there is a working copy, and after that as
    /// the log keeps it, if it does.
    pub(crate) fn payload(self, record: u64, name: &str) -> Result<Option<Json>> {
        let sql = "SELECT sealed FROM working_copies WHERE record = ?1 AND name = ?2";
        let plain = if let Some(copy) = self.db.one(sql, &[&record, &name])? {
            self.vault.open(Sealed::WORKING_COPY, copy).ok_or(DAMAGED)?
        } else {
            let sql = "SELECT sealed FROM payloads
                       WHERE id >= ?1 AND id < ?2 AND live = 1 AND name = ?3";
            let sealed = self.db.one(sql, &[&(record * SLOTS), &((record + 1) * SLOTS), &name]);
            let Some(sealed) = sealed? else { return Ok(None) };
            self.unseal(sealed)?.0
        };
        Json::parse(plain).map(Some).map_err(|_| DAMAGED)
    }

    /// The free text of a record, if it has one that is kept.
    pub(crate) fn note(self, record: u64) -> Result<Option<String>> {
        Ok(self.payload(record, "note")?.and_then(|note| note.read()))
    }

    /// The payloads of a record that the log keeps, with their salts.
    pub(crate) fn payloads(self, record: u64) -> Result<Vec<Payload>> {
        let sql = "SELECT name, sealed FROM payloads WHERE id >= ?1 AND id < ?2 AND live = 1";
        let mut payloads = Vec::new();
        for (name, sealed) in self.db.all(sql, &[&(record * SLOTS), &((record + 1) * SLOTS)])? {
            let (value, salt) = self.unseal(sealed)?;
            let value = String::from_utf8(value).ok().and_then(|it| RawValue::from_string(it).ok());
            payloads.push(Payload { name, salt, value: value.ok_or(DAMAGED)? });
        }
        Ok(payloads)
    }

    fn unseal(self, sealed: Vec<u8>) -> Result<(Vec<u8>, Salt)> {
        let mut plain = self.vault.open(Sealed::LOGGED, sealed).ok_or(DAMAGED)?;
        let (size, salt) =
            plain.split_last_chunk().map(|(it, salt)| (it.len(), *salt)).ok_or(DAMAGED)?;
        plain.truncate(size);
        Ok((plain, Salt(salt)))
    }
}

//! The proof of one call.

use std::{collections::BTreeMap, error::Error, fmt};

use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::value::RawValue;

use crate::{
    Checkpoint, CheckpointError, Digest, Keyring, Payload, Record, Salt, Signer, Tree, TreeSource,
    VerifierKey, leaf_hash, saved,
    witness::{Cosignature, CosignatureError, Cosigned},
};

/// One call's records and kept payloads, with the proof that they are in the log. Of other calls
/// it holds only hashes. Serialize it as JSON to hand it over.
///
/// Hashed bytes travel as JSON strings, so that it still verifies after a tool has reformatted it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Receipt {
    call: String,
    checkpoint: String,
    records: Vec<Entry>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    cosignatures: Vec<Cosignature>,
}

/// What a receipt has been shown to hold.
#[derive(Debug, Clone)]
pub struct ProvenCall {
    /// The call's id.
    pub call: String,
    /// The trusted key that signed the checkpoint.
    pub key: VerifierKey,
    /// The tree that includes the records.
    pub checkpoint: Checkpoint,
    /// What witnesses are said to have cosigned.
    pub cosigned: Cosigned,
    /// The records, in order. A receipt cannot show that the call has no others.
    pub records: Vec<ProvenRecord>,
}

/// A record of a verified receipt.
#[derive(Debug, Clone)]
pub struct ProvenRecord {
    /// Its index in the log.
    pub index: u64,
    /// The record.
    pub record: Record,
    /// Those of its payloads that the receipt holds.
    pub payloads: Vec<Payload>,
}

/// Why a receipt could not be made, or does not verify.
#[derive(Debug, thiserror::Error)]
pub enum ReceiptError {
    /// The file is not a receipt.
    #[error("not a receipt: {}", .0.to_string().escape_debug())]
    Form(serde_json::Error),
    /// It would prove nothing.
    #[error("the receipt has no records")]
    Empty,
    /// Its checkpoint was refused.
    #[error("the receipt's checkpoint: {0}")]
    Checkpoint(#[from] CheckpointError),
    /// One of its cosignatures is not of its tree.
    #[error("the receipt's cosignatures: {0}")]
    Cosignature(#[from] CosignatureError),
    /// A record is repeated or out of order.
    #[error("record {0} is repeated or out of order")]
    Order(u64),
    /// A record's proof fails.
    #[error("record {0} is not in the signed log: it, its index or its proof was changed")]
    NotIncluded(u64),
    /// A record is in the log, but is not of this call.
    #[error("record {0} is not a record of this call")]
    OtherCall(u64),
    /// A payload is not the one that its record commits to.
    #[error("the payload {1:?} is not that of record {0}")]
    Payload(u64, String),
    /// The log's tree could not be read.
    #[error("cannot read the log's tree: {0}")]
    Tree(Box<dyn Error + Send + Sync>),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    index: u64,
    record: String,
    #[serde(deserialize_with = "each_once")]
    payloads: BTreeMap<String, Opening>,
    proof: Vec<Digest>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Opening {
    salt: Salt,
    json: String,
}

impl Receipt {
    /// Proves a call from its records, in order, each as index, line and kept payloads. It fails
    /// rather than make a receipt that would not verify, or that holds another call's record.
    pub fn new<S: TreeSource<Error: Error + Send + Sync + 'static>>(
        call: &str,
        records: impl IntoIterator<Item = (u64, String, Vec<Payload>)>,
        log: &Tree<'_, S>,
        signer: &Signer,
    ) -> Result<Self, ReceiptError> {
        let unreadable = |error| ReceiptError::Tree(Box::new(error));
        let entry = |(index, record, payloads): (u64, String, Vec<Payload>)| {
            let payloads = payloads.into_iter().map(|Payload { name, salt, value }| {
                (name, Opening { salt, json: value.get().to_owned() })
            });
            Ok(Entry { index, record, payloads: payloads.collect(), proof: log.inclusion(index)? })
        };
        let receipt = Self {
            call: call.to_owned(),
            records: records
                .into_iter()
                .map(entry)
                .collect::<Result<_, _>>()
                .map_err(unreadable)?,
            checkpoint: signer.sign(&log.checkpoint().map_err(unreadable)?),
            cosignatures: Vec::new(),
        };
        receipt.verify(&Keyring::new(signer.verifier_key().clone(), []))?;
        Ok(receipt)
    }

    /// The same receipt, with cosignatures that extend its checkpoint.
    pub fn with(self, cosignatures: Vec<Cosignature>) -> Self {
        Self { cosignatures, ..self }
    }

    /// Reads a receipt that a person has saved, perhaps with a byte order mark.
    pub fn from_saved(bytes: &[u8]) -> Result<Self, ReceiptError> {
        serde_json::from_str(&saved::restore(bytes)).map_err(ReceiptError::Form)
    }

    /// Verifies the receipt against keys that the auditor trusts.
    pub fn verify(&self, trusted: &Keyring) -> Result<ProvenCall, ReceiptError> {
        let (checkpoint, key) = Checkpoint::open(self.checkpoint.as_bytes(), trusted)?;
        if self.records.is_empty() {
            return Err(ReceiptError::Empty);
        }
        if let Some([_, entry]) = self.records.array_windows().find(|[a, b]| a.index >= b.index) {
            return Err(ReceiptError::Order(entry.index));
        }
        let records = self.records.iter().map(|entry| entry.verify(&self.call, &checkpoint));
        let records = records.collect::<Result<_, _>>()?;
        let mut cosigned = Cosigned::default();
        for cosignature in &self.cosignatures {
            cosigned.add(cosignature, key.origin(), &checkpoint)?;
        }
        Ok(ProvenCall { call: self.call.clone(), key: key.clone(), checkpoint, cosigned, records })
    }
}

impl Entry {
    fn verify(&self, call: &str, checkpoint: &Checkpoint) -> Result<ProvenRecord, ReceiptError> {
        let (index, line) = (self.index, self.record.as_bytes());
        if !checkpoint.includes(index, leaf_hash(line), &self.proof) {
            return Err(ReceiptError::NotIncluded(index));
        }
        let record = Record::parse(line).ok().filter(|record| record.call.as_deref() == Some(call));
        let record = record.ok_or(ReceiptError::OtherCall(index))?;
        let open = |(name, Opening { salt, json }): (&String, &Opening)| {
            let fits =
                record.payloads.get(name) == Some(&Digest::of_payload(salt, json.as_bytes()));
            match RawValue::from_string(json.clone()) {
                Ok(value) if fits => Ok(Payload { name: name.clone(), salt: *salt, value }),
                _ => Err(ReceiptError::Payload(index, name.clone())),
            }
        };
        let payloads = self.payloads.iter().map(open).collect::<Result<_, _>>()?;
        Ok(ProvenRecord { index, record, payloads })
    }
}

/// A map would keep the last payload of a name, and a reader might believe the unchecked first.
fn each_once<'de, D: Deserializer<'de>>(from: D) -> Result<BTreeMap<String, Opening>, D::Error> {
    struct Payloads;

    impl<'de> de::Visitor<'de> for Payloads {
        type Value = BTreeMap<String, Opening>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("payloads by name")
        }

        fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut payloads = BTreeMap::new();
            while let Some((name, opening)) = map.next_entry::<String, _>()? {
                if payloads.contains_key(&name) {
                    return Err(de::Error::custom(format!("the payload `{name}` is repeated")));
                }
                payloads.insert(name, opening);
            }
            Ok(payloads)
        }
    }

    from.deserialize_map(Payloads)
}

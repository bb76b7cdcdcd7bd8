//! The log's keys, and the checkpoints that they sign.

use lockgate_audit::{Event, Keyring, Record, Signer, VerifierKey};

use crate::sql::Connection;
use crate::tx::{Tx, View};
use crate::{AuditReader, Error, LogFeed, Result, Upkeep, Vault};

const PURPOSE: &str = "signing key";
const DAMAGED: Error = Error::Damaged("a signing key");

pub(crate) struct Signers {
    pub(super) current: Signer,
    /// The latest first.
    pub(super) retired: Vec<VerifierKey>,
}

impl LogFeed {
    /// Signs the log as it stands, keeps the checkpoint, and returns its size and its text.
    pub async fn checkpoint(&self) -> Result<(u64, String)> {
        self.write(|tx| {
            let signer = Signers::load(**tx)?.current;
            keep_checkpoint(tx, &signer)
        })
        .await
    }
}

impl AuditReader {
    /// The keys that verify this log's checkpoints.
    pub async fn verifier_keys(&self) -> Result<Keyring> {
        self.read(|view| Signers::load(view).map(|signers| signers.keyring())).await
    }
}

impl Upkeep {
    /// Has a new key sign from now on, and returns the keys. The old key's last act is to sign the
    /// record that names the new one; that checkpoint is returned too.
    pub async fn rotate_signing_key(&self, actor: String) -> Result<(Keyring, String)> {
        self.write(move |tx| {
            let old = Signers::load(**tx)?.current;
            add_key(tx.db, tx.vault, old.verifier_key().origin())?;
            let new = Signers::load(**tx)?;
            let key = new.current.verifier_key().to_string();
            tx.log(Record::of(Event::AuditKeyRotated).by(actor).with("key", key), None)?;
            Ok((new.keyring(), keep_checkpoint(tx, &old)?.1))
        })
        .await
    }
}

impl Signers {
    pub(crate) fn load(view: View<'_>) -> Result<Self> {
        let sql = "SELECT origin, seed FROM signing_keys ORDER BY generation DESC";
        let mut signers = Vec::new();
        for (origin, seed) in view.db.all::<(String, _)>(sql, &[])? {
            let seed = view.vault.open(PURPOSE, seed).and_then(|seed| seed.try_into().ok());
            signers.push(Signer::from_seed(&origin, seed.ok_or(DAMAGED)?).map_err(|_| DAMAGED)?);
        }
        let mut signers = signers.into_iter();
        let current = signers.next().ok_or(DAMAGED)?;
        Ok(Self { current, retired: signers.map(|it| it.verifier_key().clone()).collect() })
    }

    pub(crate) fn keyring(&self) -> Keyring {
        Keyring::new(self.current.verifier_key().clone(), self.retired.iter().cloned())
    }
}

pub(super) fn add_key(db: &dyn Connection, vault: &Vault, origin: &str) -> Result<()> {
    let seed = vault.seal(PURPOSE, &[&rand::random::<[u8; 32]>()]);
    let sql = "INSERT INTO signing_keys SELECT count(*) + 1, ?1, ?2 FROM signing_keys";
    db.execute(sql, &[&origin, &seed]).map(drop)
}

fn keep_checkpoint(tx: &mut Tx<'_>, signer: &Signer) -> Result<(u64, String)> {
    let checkpoint = tx.checkpoint();
    let note = signer.sign(&checkpoint);
    let sql = "INSERT INTO checkpoints VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING";
    tx.execute(sql, &[&checkpoint.size, &tx.now, &note]).map(|_| (checkpoint.size, note))
}

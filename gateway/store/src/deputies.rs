//! Who stands in for whom. No step reads this, so it gives nobody a vote.

use std::sync::Arc;

use jiff::Timestamp;
use lockgate_audit::{Event, Record};
use lockgate_core::Handed;
use lockgate_policy::Subject;

use crate::sql::row;
use crate::{Reader, Result, Store};

/// That somebody is away, and who stands in for them.
#[derive(Debug, Clone)]
pub struct Absence {
    /// The principal as which they said so.
    pub principal: Arc<str>,
    /// Their deputy's.
    pub deputy: Arc<str>,
    /// When they are back.
    pub until: Timestamp,
}

row! { Absence { principal, deputy, until } }

impl Reader {
    /// All who are away now.
    pub async fn absences(&self) -> Result<Vec<Absence>> {
        let sql = "SELECT principal, deputy, expires FROM deputies WHERE expires > ?1 ORDER BY 1";
        self.all(sql, &[&Timestamp::now()]).await
    }

    /// What was said with a hand-over, unless that has been erased.
    pub async fn reason_for(&self, handed: &Handed) -> Result<Option<String>> {
        let record = handed.record;
        self.read(move |view| view.note(record)).await
    }
}

impl Store {
    /// Has `deputy` stand in for a person, in the place of any other.
    pub async fn name_deputy(
        &self,
        away: &Subject,
        deputy: Arc<str>,
        until: Timestamp,
    ) -> Result<()> {
        let person = self.vault.voter(away);
        let absence = Absence { principal: away.id.clone(), deputy, until };
        self.write(move |tx| {
            let sql = "INSERT INTO deputies (person, principal, deputy, expires)
                VALUES (?1, ?2, ?3, ?4)
                ON CONFLICT (person) DO UPDATE SET principal = ?2, deputy = ?3, expires = ?4";
            tx.execute(sql, &[&person, &absence])?;
            tx.changes.holds = true;
            let record = Record::of(Event::DeputyNamed).by(&*absence.principal);
            let record = record.with("to", &*absence.deputy).with("expires", until.to_string());
            tx.log(record, None).map(drop)
        })
        .await
    }

    /// Notes that a person is back early. Returns whether they were away.
    pub async fn dismiss_deputy(&self, away: &Subject) -> Result<bool> {
        let person = self.vault.voter(away);
        let actor = away.id.clone();
        self.write(move |tx| {
            let sql = "DELETE FROM deputies WHERE person = ?1 AND expires > ?2 RETURNING deputy";
            let Some(deputy) = tx.db.one::<String>(sql, &[&person, &tx.now])? else {
                return Ok(false);
            };
            tx.changes.holds = true;
            tx.log(Record::of(Event::DeputyDismissed).by(&*actor).with("to", deputy), None)?;
            Ok(true)
        })
        .await
    }
}

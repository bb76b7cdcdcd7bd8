//! The definitions of tools, and servers' instructions, as they have been seen and accepted.

use std::sync::Arc;

use jiff::Timestamp;
use lockgate_audit::{Digest, Event, Record};
use lockgate_wire::Json;
use serde::{Deserialize, Serialize};

use crate::sql::row;
use crate::tx::Tx;
use crate::{Pins, Reader, Result};

const SELECT: &str = "SELECT server, tool, digest, definition, state, seen FROM pins";
const SET_STATE: &str =
    "UPDATE pins SET state = ?4 WHERE server = ?1 AND tool = ?2 AND digest = ?3";
const ONE: &str = "WHERE server = ?1 AND tool = ?2 AND digest = ?3";
/// A server that rewrites a tool at every request must not fill the disk. Beyond this many, a new
/// definition takes the place of the oldest that waits, and leaves no record unless it is accepted.
const MAX_PENDING: i64 = 16;
/// The same for all of a server's tools, against one that invents new names.
const MAX_PENDING_OF_SERVER: i64 = 10_000;

/// One definition of one tool.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pin {
    /// Whose tool it is.
    pub server: String,
    /// The tool's name; empty for the server's instructions.
    pub tool: String,
    /// Identifies the definition.
    pub digest: Digest,
    /// The definition, as agents are shown it.
    pub definition: Json,
    /// Whether it may be used.
    pub state: PinState,
    /// When it was first seen.
    pub seen: Timestamp,
}

/// Whether a definition may be used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum PinState {
    /// Yes: it was there at first sight, or its server's changes are followed.
    Pinned,
    /// Yes, and a person has looked at it.
    Accepted,
    /// Not until a person accepts it.
    Pending,
    /// No: a person has withdrawn it. Only a person can undo that, even if changes are followed.
    Rejected,
}

impl PinState {
    /// Whether agents may see and call it.
    pub fn is_usable(self) -> bool {
        matches!(self, Self::Pinned | Self::Accepted)
    }
}

/// A definition that a server has just shown.
#[derive(Debug, Clone)]
pub struct Sighting {
    /// The tool's name; empty for the server's instructions.
    pub tool: String,
    /// The digest of the definition as the server wrote it, in canonical form.
    pub digest: Digest,
    /// The definition.
    pub definition: Json,
}

impl Pins {
    /// Notes what a server shows as its `part` (its tools, or its instructions), and returns the
    /// state of each definition. All is pinned the first time, or if changes are followed.
    pub async fn sight(
        &self,
        server: Arc<str>,
        part: &'static str,
        sightings: Vec<Sighting>,
        follow: bool,
    ) -> Result<Vec<PinState>> {
        self.write(move |tx| {
            let sql = "INSERT INTO settings VALUES (?1, ?2) ON CONFLICT DO NOTHING";
            let first = tx.execute(sql, &[&format!("seen {server} {part}"), &Vec::new()])? > 0;
            let state = if first || follow { PinState::Pinned } else { PinState::Pending };
            let crowded = state == PinState::Pending && thin_out(tx, &server)?;
            sightings.iter().map(|sighting| sight(tx, &server, sighting, state, crowded)).collect()
        })
        .await
    }

    /// Accepts a definition or else rejects it, and returns whether there is such a one.
    pub async fn review(
        &self,
        server: String,
        tool: String,
        digest: Digest,
        accept: bool,
        actor: String,
    ) -> Result<bool> {
        let state = if accept { PinState::Accepted } else { PinState::Rejected };
        let event = if accept { Event::ToolAccepted } else { Event::ToolRejected };
        self.write(move |tx| {
            let sql = format!("{SELECT} {ONE}");
            let Some(pin) = tx.db.one::<Pin>(&sql, &[&server, &tool, &digest])? else {
                return Ok(false);
            };
            tx.execute(SET_STATE, &[&server, &tool, &digest, &state])?;
            log(tx, Record::of(event).by(actor), pin).map(|()| true)
        })
        .await
    }
}

impl Reader {
    /// Every definition, by server and tool, the oldest first.
    pub async fn pins(&self) -> Result<Vec<Pin>> {
        let sql = format!("{SELECT} ORDER BY server, tool, seen");
        self.read_latest(move |view| view.db.all(&sql, &[])).await
    }

    /// One definition.
    pub async fn pin(&self, server: &str, tool: &str, digest: Digest) -> Result<Option<Pin>> {
        let sql = format!("{SELECT} {ONE}");
        self.one(&sql, &[&server, &tool, &digest]).await
    }
}

/// Returns the definition's state, which is `if_new` unless it has a better one.
fn sight(
    tx: &mut Tx<'_>,
    server: &str,
    sighting: &Sighting,
    if_new: PinState,
    crowded: bool,
) -> Result<PinState> {
    let Sighting { tool, digest, definition } = sighting.clone();
    let pin = Pin { server: server.into(), tool, digest, definition, state: if_new, seen: tx.now };
    let key = (server, &pin.tool, digest);
    match tx.db.one(&format!("SELECT state FROM pins {ONE}"), &[&key])? {
        Some(PinState::Pending) if if_new == PinState::Pinned => {
            tx.execute(SET_STATE, &[&key, &if_new])?;
        }
        Some(state) => return Ok(state),
        None => {
            let displaces = if_new == PinState::Pending && make_room(tx, server, &pin.tool)?;
            tx.execute("INSERT INTO pins VALUES (?1, ?2, ?3, ?4, ?5, ?6)", &[&pin])?;
            if displaces || crowded {
                return Ok(if_new);
            }
        }
    }
    let event = if if_new == PinState::Pinned { Event::ToolPinned } else { Event::ToolChanged };
    log(tx, Record::of(event), pin).map(|()| if_new)
}

/// Returns whether a waiting definition had to go.
fn make_room(tx: &mut Tx<'_>, server: &str, tool: &str) -> Result<bool> {
    let sql = "DELETE FROM pins WHERE server = ?1 AND tool = ?2 AND digest = (
                 SELECT digest FROM pins WHERE server = ?1 AND tool = ?2 AND state = ?3
                 ORDER BY seen DESC LIMIT 1 OFFSET ?4)";
    Ok(tx.execute(sql, &[&server, &tool, &PinState::Pending, &(MAX_PENDING - 1)])? > 0)
}

/// Returns whether as many of the server's definitions wait as may, and drops any older ones.
fn thin_out(tx: &mut Tx<'_>, server: &str) -> Result<bool> {
    let pending = PinState::Pending;
    let sql = "SELECT seen FROM pins WHERE server = ?1 AND state = ?2
               ORDER BY seen DESC LIMIT 1 OFFSET ?3";
    let oldest: Option<Timestamp> =
        tx.db.one(sql, &[&server, &pending, &(MAX_PENDING_OF_SERVER - 1)])?;
    let Some(oldest) = oldest else { return Ok(false) };
    let sql = "DELETE FROM pins WHERE server = ?1 AND state = ?2 AND seen < ?3";
    tx.execute(sql, &[&server, &pending, &oldest]).map(|_| true)
}

fn log(tx: &mut Tx<'_>, record: Record, pin: Pin) -> Result<()> {
    let tool = Some(pin.tool).filter(|tool| !tool.is_empty());
    let record = Record { server: Some(pin.server), tool, definition: Some(pin.digest), ..record };
    tx.log(record, Some(("definition", pin.definition)))
}

row! { Pin { server, tool, digest, definition, state, seen } }

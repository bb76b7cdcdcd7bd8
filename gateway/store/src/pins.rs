//! The definitions of tools, and servers' instructions, as they have been seen and accepted.

mod meaning;
mod offers;
mod review;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use lockgate_audit::{Digest, Event, Record};
use lockgate_policy::{Flag, flags};
use lockgate_wire::Json;
use serde::{Deserialize, Serialize};

use self::meaning::meaning;
pub use self::offers::{Definition, Offering};
pub use self::review::Review;
use crate::sql::{Connection, row};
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
/// How many of a tool's definitions a new one is compared with.
const MAX_COMPARED: i64 = 256;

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
    /// Yes: it was there at first sight, or its server's changes are followed, and had no flag.
    Pinned,
    /// Yes, and a person has looked at it.
    Accepted,
    /// Not until a person accepts it.
    Pending,
    /// No: a person has withdrawn it. Only a person can undo that, even if changes are followed.
    Rejected,
}

impl Pin {
    /// The signs of hidden instructions or invisible text in the definition.
    pub fn flags(&self) -> Vec<Flag> {
        flags(self.definition.text())
    }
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

/// The states of the definitions of a list's tools. They take one query, however long the list is.
struct States(HashMap<String, Vec<(Digest, PinState)>>);

impl Pins {
    /// Notes what a server shows as its `part` (its tools, or its instructions). Returns, for each
    /// definition, the digest and the state of the pin that means the same. All that is not flagged is
    /// pinned the first time, or if changes are followed.
    pub async fn sight(
        &self,
        server: Arc<str>,
        part: &'static str,
        sightings: Vec<Sighting>,
        follow: bool,
    ) -> Result<Vec<(Digest, PinState)>> {
        // A server that is warming up lists no tools yet, so that is no first sight.
        if sightings.is_empty() && part == "tools" {
            return Ok(Vec::new());
        }
        let seen = format!("seen {server} {part}");
        let (name, marker) = (server.clone(), seen.clone());
        // Comparing takes time in proportion to what a server sends, so the writer is spared it.
        let (sightings, settled) = self
            .read(move |view| {
                let states = States::of(view.db, &name, &sightings)?;
                let mut judged = Vec::new();
                let mut settled = view.db.setting(&marker)?.map(|_| Vec::new());
                for mut sighting in sightings {
                    let known = recognize(view.db, &name, &states, &sighting)?;
                    sighting.digest = known.map_or(sighting.digest, |(digest, _)| digest);
                    let is_decided = known.is_some_and(|(_, state)| state != PinState::Pending);
                    let is_flagged = !is_decided && !flags(sighting.definition.text()).is_empty();
                    let stands = known.filter(|_| is_decided || is_flagged || !follow);
                    match (&mut settled, stands) {
                        (Some(settled), Some(pin)) => settled.push(pin),
                        _ => settled = None,
                    }
                    judged.push((sighting, is_flagged));
                }
                Ok((judged, settled))
            })
            .await?;
        if let Some(settled) = settled {
            return Ok(settled);
        }
        self.write(move |tx| {
            let sql = "INSERT INTO settings VALUES (?1, ?2) ON CONFLICT DO NOTHING";
            let first = tx.execute(sql, &[&seen, &Vec::new()])? > 0;
            let waits = |is_flagged: bool| is_flagged || !(first || follow);
            let any_waits = sightings.iter().any(|(_, is_flagged)| waits(*is_flagged));
            let crowded = any_waits && thin_out(tx, &server)?;
            let states = States::of(tx.db, &server, sightings.iter().map(|(it, _)| it))?;
            let note = |(it, is_flagged): &(Sighting, bool)| {
                let if_new = if waits(*is_flagged) { PinState::Pending } else { PinState::Pinned };
                let state = match states.get(it) {
                    Some(state) if state != PinState::Pending || state == if_new => state,
                    _ => sight(tx, &server, it, if_new, crowded)?,
                };
                Ok((it.digest, state))
            };
            sightings.iter().map(note).collect()
        })
        .await
    }
}

impl Reader {
    /// Every definition, in the order of [`Self::definitions`].
    pub async fn pins(&self) -> Result<Vec<Pin>> {
        Ok(self.definitions().await?.into_iter().map(|it| it.pin).collect())
    }

    /// One definition.
    pub async fn pin(&self, server: &str, tool: &str, digest: Digest) -> Result<Option<Pin>> {
        let sql = format!("{SELECT} {ONE}");
        self.one(&sql, &[&server, &tool, &digest]).await
    }
}

impl States {
    fn of<'a>(
        db: &dyn Connection,
        server: &str,
        sightings: impl IntoIterator<Item = &'a Sighting>,
    ) -> Result<Self> {
        let sql = "SELECT column1, digest, state FROM wanted CROSS JOIN pins
            WHERE server = column2 AND tool = column3";
        let tools: Vec<_> = sightings.into_iter().map(|it| (server, &it.tool)).collect();
        let pins = db.all_of(&tools, sql)?;
        Ok(Self(tools.into_iter().map(|(_, tool)| tool.clone()).zip(pins).collect()))
    }

    fn get(&self, sighting: &Sighting) -> Option<PinState> {
        let pins = self.0.get(&sighting.tool)?;
        pins.iter().find(|(digest, _)| *digest == sighting.digest).map(|(_, state)| *state)
    }

    fn has_others(&self, sighting: &Sighting) -> bool {
        let mut pins = self.0.get(&sighting.tool).into_iter().flatten();
        pins.any(|(digest, _)| *digest != sighting.digest)
    }
}

/// The pin that a sighting falls under, if there is one.
fn recognize(
    db: &dyn Connection,
    server: &str,
    states: &States,
    sighting: &Sighting,
) -> Result<Option<(Digest, PinState)>> {
    let Sighting { tool, digest, definition } = sighting;
    let exact = states.get(sighting).map(|state| (*digest, state));
    let is_decided = exact.is_some_and(|(_, state)| state != PinState::Pending);
    if is_decided || !states.has_others(sighting) {
        return Ok(exact);
    }
    let alike = alike(db, server, tool, *digest, definition)?;
    let in_state = |state| alike.iter().find(|pin| pin.state == state).map(|it| (it.digest, state));
    let decided = [PinState::Rejected, PinState::Accepted, PinState::Pinned];
    Ok(decided.into_iter().find_map(in_state).or(exact).or(in_state(PinState::Pending)))
}

/// The tool's other definitions that mean the same as this one.
fn alike(
    db: &dyn Connection,
    server: &str,
    tool: &str,
    digest: Digest,
    definition: &Json,
) -> Result<Vec<Pin>> {
    // Where a credential has been masked, what the server wrote is known by its digest alone.
    let is_whole =
        |digest, definition: &Json| Digest::of(definition.canonical().as_bytes()) == digest;
    // The rejected come first, so that no number of others can hide one.
    let sql = format!(
        "{SELECT} WHERE server = ?1 AND tool = ?2 AND digest <> ?3
         ORDER BY state = ?4 DESC, seen DESC LIMIT ?5"
    );
    let mut pins: Vec<Pin> =
        db.all(&sql, &[&server, &tool, &digest, &PinState::Rejected, &MAX_COMPARED])?;
    if pins.is_empty() || !is_whole(digest, definition) {
        return Ok(Vec::new());
    }
    let meant = meaning(definition);
    pins.retain(|pin| is_whole(pin.digest, &pin.definition) && meaning(&pin.definition) == meant);
    Ok(pins)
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
            let sql = "INSERT INTO pins (server, tool, digest, definition, state, seen)
                       VALUES (?1, ?2, ?3, ?4, ?5, ?6)";
            tx.execute(sql, &[&pin])?;
            if displaces || (crowded && if_new == PinState::Pending) {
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

//! A jump of the clock is not time that has passed.
//!
//! The writer holds the time of day against the machine's uptime before each transaction. So no
//! step is taken on the far side of a jump before the stored times have followed it.

use std::sync::LazyLock;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use lockgate_audit::{Event, Record};

use crate::tx::{Tx, View};
use crate::{LogFilter, OFFLINE_ACTOR, Result, log};

/// A clock that moves by less is only being adjusted, or is another replica's.
pub(crate) const SLACK: SignedDuration = SignedDuration::from_mins(1);
/// No uptime spans a reboot. A gateway is believed to have been down for this long, and no longer.
const LONGEST_OUTAGE: SignedDuration = SignedDuration::from_hours(7 * 24);

/// Where the system does not name its boot, each process stands for one.
static BOOT: LazyLock<String> = LazyLock::new(|| {
    let named = std::fs::read_to_string("/proc/sys/kernel/random/boot_id");
    named.unwrap_or_else(|_| hex::encode(rand::random::<[u8; 16]>()))
});

/// A table, its columns that hold a time, and which of its rows count. The first column says when a
/// row is.
type Times = (&'static str, &'static [&'static str], &'static str);

/// What holds calls back, or answers their repeats. It follows every jump, and so lasts its time.
const LIMITS: [Times; 10] = [
    ("holds", &["reminded", "since", "due"], "expires IS NOT NULL"),
    ("idempotency", &["expires"], "true"),
    ("repeats", &["once_until"], "true"),
    ("erased_repeats", &["bars_until"], "true"),
    ("erased_repeats", &["expires"], "true"),
    ("labels", &["expires"], "true"),
    ("runs", &["last_call"], "ended IS NULL"),
    ("calls", &["task_until"], "task_until IS NOT NULL"),
    ("calls", &["updated"], "open = 1 AND unfinished = 0"),
    ("calls", &["due"], "due IS NOT NULL"),
];
/// What lets calls or people in. It follows only a jump back, and so never outlasts its time.
const LEAVE: [Times; 8] = [
    ("holds", &["expires"], "true"),
    ("grants", &["expires", "created"], "true"),
    ("deputies", &["expires"], "true"),
    ("sign_ins", &["expires"], "true"),
    ("sign_in_links", &["expires"], "true"),
    ("old_secrets", &["expires"], "true"),
    ("token_families", &["expires", "checked"], "true"),
    ("device_codes", &["expires"], "true"),
];

/// When the machine was booted, by a clock that says `now`.
pub(crate) fn booted(now: Timestamp) -> Timestamp {
    now.checked_sub(lockgate_system::uptime()).unwrap_or(Timestamp::MIN)
}

/// Whether the clock has jumped since it gave `known` for [`booted`].
pub(crate) fn has_jumped(known: Timestamp, now: Timestamp) -> bool {
    booted(now).duration_since(known).abs() > SLACK
}

/// Has the store follow any jump. `known` is when the machine was booted, by the clock at the last
/// look; the same by the clock of now is returned.
pub(crate) fn follow(tx: &mut Tx<'_>, known: Option<Timestamp>) -> Result<Timestamp> {
    if let Some(known) = known.filter(|known| !has_jumped(*known, tx.now)) {
        return Ok(known);
    }
    let booted = booted(tx.now);
    let stored = tx.db.one("SELECT time FROM boots WHERE id = ?1", &[&*BOOT])?;
    let mut by = match stored {
        Some(stored) => booted.duration_since(stored),
        None => since_last_record(tx)?,
    };
    // A replica whose clock was ahead may be gone for good, and has left the store's times there.
    if by.abs() <= SLACK && known.is_none() {
        let latest = jumps(**tx)?.first().map_or(tx.now, |(time, _)| *time);
        by = tx.now.duration_since(latest).min(SignedDuration::ZERO);
    }
    if by.abs() > SLACK {
        tracing::warn!(by = format!("{by:#}"), "the clock has jumped");
        shift(tx, by.as_millis() as i64)?;
        tx.log(Record::of(Event::ClockJumped).with("seconds", by.as_secs()), None)?;
    }
    let sql = "INSERT INTO boots VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET time = ?2";
    tx.execute(sql, &[&*BOOT, &booted])?;
    tx.forget_state().map(|()| booted)
}

/// The time before which a record is truly `age` old, whichever jumps have come since.
pub(crate) fn aged_before(view: View<'_>, now: Timestamp, age: Duration) -> Result<Timestamp> {
    let by_the_clock = now.checked_sub(age).unwrap_or(Timestamp::UNIX_EPOCH);
    let mut before = by_the_clock;
    for (time, by) in jumps(view)? {
        // The times need not fall: replicas' clocks may disagree.
        if before < time {
            before = before.checked_sub(by).unwrap_or(Timestamp::UNIX_EPOCH);
        }
    }
    Ok(before.min(by_the_clock))
}

/// Each jump, with the time that it led to, the latest first.
fn jumps(view: View<'_>) -> Result<Vec<(Timestamp, SignedDuration)>> {
    let records = log::find_all(view, &LogFilter::of_event(&Event::ClockJumped))?;
    let jump = |Record { time, detail, .. }| {
        Some((time, SignedDuration::from_secs(detail.get("seconds")?.as_i64()?)))
    };
    Ok(records.into_iter().rev().filter_map(|entry| jump(entry.record)).collect())
}

/// The jump that the log's last record shows, for a boot of which nothing is known.
fn since_last_record(tx: &Tx<'_>) -> Result<SignedDuration> {
    // A command that opens the store itself does not follow the clock, so its records prove nothing.
    let offline = format!(r#"%"actor":"{OFFLINE_ACTOR}"%"#);
    let sql = "SELECT time FROM records WHERE line NOT LIKE ?1 ORDER BY seq DESC LIMIT 1";
    let last = tx.db.one(sql, &[&offline])?;
    let gap = tx.now.duration_since(last.unwrap_or(tx.now));
    let is_believed = (SignedDuration::ZERO..=LONGEST_OUTAGE).contains(&gap);
    Ok(if is_believed { SignedDuration::ZERO } else { gap })
}

fn shift(tx: &mut Tx<'_>, by: i64) -> Result<()> {
    // Only what is nearer to the clock that was ahead moves back: the rest is another replica's.
    let from = if by < 0 { tx.now.as_millisecond() - by / 2 } else { 0 };
    // A later time stands for never.
    let to = Timestamp::MAX.as_millisecond() - by.abs();
    for (table, columns, counts) in LIMITS.iter().chain(LEAVE.iter().filter(|_| by < 0)) {
        let moves: Vec<_> = columns.iter().map(|it| format!("{it} = {it} + ?1")).collect();
        let sql = format!(
            "UPDATE {table} SET {} WHERE {counts} AND {time} > ?2 AND {time} < ?3",
            moves.join(", "),
            time = columns[0]
        );
        tx.execute(&sql, &[&by, &from, &to])?;
    }
    // An owner's charges move together, since each holds the total so far. They go by way of the
    // negative numbers, so that none lands on another that has yet to move.
    let sql = "UPDATE charges SET time = -time WHERE (budget, owner) IN (
        SELECT budget, owner FROM charges WHERE time > ?1)";
    tx.execute(sql, &[&from])?;
    tx.execute("UPDATE charges SET time = ?1 - time WHERE time < 0", &[&by]).map(drop)
}

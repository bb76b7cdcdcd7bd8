//! What an operation works with.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use lockgate_audit::{Checkpoint, Digest, Record};
use lockgate_core::{Command, Entry, Halt, Owner, Sealed, Settings, State, Vault};
use tracing::debug;

use crate::log::{Attachment, Head};
use crate::mark::{MARKED, Mark};
use crate::sql::{Connection, Params, Rows, ToRow};
use crate::watch::{Changes, ENDINGS};
use crate::writer::Work;
use crate::{Error, Result, clock, state};

/// One moment of the store, to read.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub(crate) db: &'a dyn Connection,
    pub(crate) vault: &'a Vault,
}

/// What the writer keeps in mind from one transaction to the next, unless that one fails.
#[derive(Default)]
pub(crate) struct Cache {
    head: Head,
    /// Whatever would make it untrue moves the head, so another process cannot do that unnoticed.
    state: Option<State>,
    /// When the machine was booted, by the clock at the last look.
    booted: Option<Timestamp>,
}

/// The writer's transaction.
#[derive(derive_more::Deref)]
pub(crate) struct Tx<'a> {
    #[deref]
    view: View<'a>,
    /// When all of it happens.
    pub(crate) now: Timestamp,
    /// Names this process among the replicas.
    pub(crate) replica: &'a Arc<str>,
    settings: Settings,
    cache: &'a mut Cache,
    pub(crate) changes: Changes,
    /// How many rows plain statements have changed.
    pub(crate) changed_rows: Cell<usize>,
    moves_head: bool,
    /// Whether another process may have written since the last one.
    follows_another: bool,
}

impl<'a> Tx<'a> {
    /// With it comes how many records the log is known to have had, if it has lost some.
    pub(crate) fn begin(
        view: View<'a>,
        replica: &'a Arc<str>,
        settings: Settings,
        cache: &'a mut Cache,
        mark: &mut Mark,
    ) -> Result<(Self, Option<u64>)> {
        view.db.begin_write()?;
        // That is so at the start too, and after a failure.
        let has_moved = cache.head.catch_up(view)?;
        if has_moved {
            cache.state = None;
        }
        let lost = if has_moved || mark.heard.last.is_some() { mark.check(view)? } else { None };
        let tx = Self {
            view,
            now: Timestamp::now(),
            replica,
            settings,
            cache,
            changes: Changes::default(),
            changed_rows: 0.into(),
            moves_head: false,
            follows_another: has_moved,
        };
        Ok((tx, lost))
    }

    /// Returns what has changed, and whether anything had to be flushed.
    pub(crate) fn commit(mut self, is_shared: bool) -> Result<(Changes, bool)> {
        self.save()?;
        if self.moves_head {
            self.cache.head.save(self.view)?;
        }
        // A stop, an ended credential or a new policy bears on held calls, and their approvers see it.
        self.changes.holds |= self.changes.outdated.contains(&Owner::All);
        // A command beside a lone gateway cannot tell it that a key has been revoked.
        self.changes.endings |= self.follows_another && !is_shared;
        if is_shared && !self.changes.is_empty() {
            crate::replicas::broadcast(self.view, self.replica, &self.changes)?;
        }
        // This replica may have missed another's word of a stop.
        let state = self.state()?;
        self.changes.stops = Some((state.log_size, state.stops.clone()));
        self.db.commit()?;
        self.cache.state = self.cache.state.take().map(State::into_next_batch);
        Ok((self.changes, self.moves_head || self.changed_rows.get() > 0))
    }

    /// Takes a command's step. None if that needs rows which [`Self::load`] has yet to bring.
    #[expect(
        clippy::disallowed_methods,
        reason = "the writer keeps the output back until the flush"
    )]
    pub(crate) fn try_step<C: Command>(
        &mut self,
        command: &C,
    ) -> Result<Option<Result<C::Output>>> {
        let now = self.now;
        let state = self.state()?;
        let (output, effects) = match lockgate_core::step(state, command, now) {
            Ok(taken) => taken,
            Err(Halt::NotLoaded) => return Ok(None),
            Err(halt) => return Ok(Some(Err(Error::Halted(halt)))),
        };
        let is_change = !effects.is_empty();
        for Entry { record, mut sealed, unsealed } in state.apply(effects) {
            let seal = |(name, value, mode)| Sealed::under(self.vault, mode, name, &value);
            sealed.extend(unsealed.into_iter().map(seal));
            self.push(record, &sealed)?;
        }
        self.moves_head |= is_change;
        Ok(Some(Ok(output)))
    }

    /// Does some work in its order.
    pub(crate) fn run_all(&mut self, batch: &mut [impl Work]) -> Result<()> {
        for next in 0..batch.len() {
            while !batch[next].run(self)? {
                // All of it is asked, so that the rows of all come with the same statements.
                let now = self.now;
                let state = self.state()?;
                batch[next + 1..].iter().for_each(|work| work.ask(state, now));
                self.load()?;
            }
        }
        Ok(())
    }

    /// Takes one command's step in the middle of plain statements.
    pub(crate) fn run<C: Command>(&mut self, command: &C) -> Result<C::Output> {
        self.forget_state()?;
        loop {
            match self.try_step(command)? {
                Some(output) => return self.save().and(output),
                None => self.load()?,
            }
        }
    }

    /// Loads what steps have asked for.
    fn load(&mut self) -> Result<()> {
        let db = self.view.db;
        let state = self.cache.state(db, self.replica, self.settings)?;
        // The rows that sum up others must be read with those as they are now.
        state::save(db, state, &mut self.changes)?;
        state::load(db, state)
    }

    /// Writes the rows and the records that steps have made so far.
    pub(crate) fn save(&mut self) -> Result<()> {
        if let Some(state) = &mut self.cache.state {
            state::save(self.view.db, state, &mut self.changes)?;
        }
        self.cache.head.write_rows(self.view.db)
    }

    /// For when plain statements may have changed the tables behind the state.
    pub(crate) fn forget_state(&mut self) -> Result<()> {
        self.save()?;
        self.cache.state = None;
        Ok(())
    }

    pub(crate) fn execute(&self, sql: &str, params: Params<'_>) -> Result<usize> {
        let changed = self.db.execute(sql, params)?;
        self.changed_rows.update(|rows| rows + changed);
        Ok(changed)
    }

    /// Runs `sql` with `rows` in the place of its `?ROWS`.
    pub(crate) fn execute_for(&self, rows: &[impl ToRow], sql: &str) -> Result<()> {
        self.changed_rows.update(|changed| changed + rows.len());
        Rows::of(rows).execute(self.db, sql)
    }

    /// Has every replica forget what it keeps in mind, as if a record had been added.
    pub(crate) fn move_head(&mut self) {
        self.moves_head = true;
        self.changes.outdated.insert(Owner::All);
    }

    /// Has the stored times follow any jump of the clock.
    pub(crate) fn follow_clock(&mut self) -> Result<()> {
        self.cache.booted = Some(clock::follow(self, self.cache.booted)?);
        Ok(())
    }

    /// Drops the rows of these tables whose time is up.
    pub(crate) fn drop_expired(&self, tables: &[&str]) -> Result<()> {
        for table in tables {
            self.execute(&format!("DELETE FROM {table} WHERE expires <= ?1"), &[&self.now])?;
        }
        Ok(())
    }

    /// Puts a row in a table whose first column is its `id` and whose last is its expiry.
    pub(crate) fn keep(
        &self,
        table: &str,
        id: Digest,
        row: impl ToRow,
        life: Duration,
    ) -> Result<()> {
        let sql = format!("DELETE FROM {table} WHERE id = ?1 OR expires <= ?2");
        self.execute(&sql, &[&id, &self.now])?;
        self.execute_for(&[(id, row, self.after(life))], &format!("INSERT INTO {table} ?ROWS"))
    }

    /// The index that the next record will have, which nothing else has had.
    pub(crate) fn next_index(&self) -> u64 {
        self.cache.head.frontier().size()
    }

    /// The log's size and root, with all that has been appended so far.
    pub(crate) fn checkpoint(&self) -> Checkpoint {
        Checkpoint::from(self.cache.head.frontier())
    }

    /// Appends a record of something that happens now.
    pub(crate) fn log(&mut self, record: Record, payload: Option<Attachment>) -> Result<()> {
        let payload = payload.map(|(name, value)| Sealed::new(self.vault, name, &value));
        // It may tell of any change that plain statements can make.
        self.move_head();
        self.push(record.at(self.now), payload.as_slice())?;
        self.cache.head.write_rows(self.view.db)
    }

    pub(crate) fn after(&self, duration: Duration) -> Timestamp {
        self.now.checked_add(duration).unwrap_or(Timestamp::MAX)
    }

    pub(crate) fn before(&self, duration: Duration) -> Timestamp {
        self.now.checked_sub(duration).unwrap_or(Timestamp::MIN)
    }

    fn push(&mut self, record: Record, payloads: &[Sealed]) -> Result<()> {
        let Record { event, call, actor, rules, outcome, .. } = &record;
        debug!(call, %event, actor, ?rules, ?outcome, "recording");
        self.moves_head = true;
        self.changes.log = true;
        self.changes.progress.is_due |= MARKED.contains(event);
        self.changes.endings |= ENDINGS.contains(event);
        self.changes.added.note(&record, payloads);
        self.changes.progress.last =
            Some(self.cache.head.append(self.view.db, record, payloads)?);
        Ok(())
    }

    fn state(&mut self) -> Result<&mut State> {
        self.cache.state(self.view.db, self.replica, self.settings)
    }
}

impl Cache {
    fn state(
        &mut self,
        db: &dyn Connection,
        replica: &Arc<str>,
        settings: Settings,
    ) -> Result<&mut State> {
        let log_size = self.head.frontier().size();
        let state = match &mut self.state {
            Some(state) => state,
            unknown => {
                unknown.insert(State::new(replica.clone(), log_size, state::load::stops(db)?))
            }
        };
        state.log_size = log_size;
        state.settings = settings;
        Ok(state)
    }
}

/// Has `state` note the next rows that a command's step reads, and that it lacks.
#[expect(clippy::disallowed_methods, reason = "the output is dropped")]
pub(crate) fn ask(command: &impl Command, state: &State, now: Timestamp) {
    lockgate_core::step(state, command, now).ok();
}

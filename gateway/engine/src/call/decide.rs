//! Getting a decision, at no other caller's cost.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use lockgate_core::command::{Crossing, Decides};
use lockgate_core::{Awaiting, Door, Evaluated, Halt, Measured, Query, Stale};
use lockgate_store::Error;
use lockgate_wire::Object;
use moka::sync::Cache;
use tokio::sync::{Mutex, RwLock};
use tracing::debug;

use super::Fault;
use crate::Engine;

/// Scanning, hashing and sealing more bytes than this would hold up a thread that serves.
const SMALL: usize = 64 << 10;

/// The order in which one principal's costly work, and one run's decisions, are done.
#[derive(Debug)]
pub(crate) struct Turns {
    principals: Cache<Arc<str>, Arc<Mutex<()>>>,
    runs: Cache<[Arc<str>; 2], Arc<RwLock<()>>>,
}

/// What has come of a command in its run's turn.
enum Attempted<T> {
    Done(Option<T>),
    Unchecked(BTreeSet<Arc<str>>),
}

impl Turns {
    pub(crate) fn new() -> Self {
        const IDLE: Duration = Duration::from_mins(1);
        let principals = Cache::builder().time_to_idle(IDLE).build();
        Self { principals, runs: Cache::builder().time_to_idle(IDLE).build() }
    }
}

/// The cheap half of [`Engine::compute`]. It can borrow, and so spares most calls their copies.
pub(super) fn at_once<T>(size: usize, work: impl FnOnce() -> T) -> Option<T> {
    if size > SMALL { None } else { lockgate_policy::if_cheap(work) }
}

impl Engine {
    /// Does work on `size` bytes of a principal's. If it turns out to be costly, it is done again
    /// on a thread that serves nobody, and a principal has one such thread at a time.
    pub(crate) async fn compute<T: Send + 'static>(
        &self,
        principal: &Arc<str>,
        size: usize,
        work: impl Fn() -> T + Send + 'static,
    ) -> Result<T, Error> {
        match at_once(size, &work) {
            Some(done) => Ok(done),
            None => Box::pin(self.compute_apart(principal, work)).await,
        }
    }

    /// The costly half of [`Self::compute`].
    pub(super) async fn compute_apart<T: Send + 'static>(
        &self,
        principal: &Arc<str>,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Error> {
        debug!(%principal, "costly work waits its turn");
        let turn = self.0.turns.principals.get_with_by_ref(principal, Arc::default);
        let _turn = turn.lock().await;
        tokio::task::spawn_blocking(work).await.map_err(|_| Error::Panicked)
    }

    /// Has the store take a command's step, on fresh facts as often as it comes back. None if it
    /// was made under rules that a reload has replaced, or is no longer wanted once checks have
    /// answered. They see `meta` with its arguments. `command` is left as it was last tried.
    pub(crate) async fn decide<C: Decides>(
        &self,
        command: &mut C,
        meta: &Object,
        is_wanted: impl Fn() -> bool,
    ) -> Result<Option<C::Output>, Error> {
        loop {
            match self.decide_in_turn(command).await? {
                Attempted::Done(output) => return Ok(output),
                Attempted::Unchecked(checks) => Box::pin(self.check(command, meta, checks)).await?,
            }
            if !is_wanted() {
                return Ok(None);
            }
        }
    }

    async fn check<C: Decides>(
        &self,
        command: &mut C,
        meta: &Object,
        checks: BTreeSet<Arc<str>>,
    ) -> Result<(), Error> {
        let Some(case) = command.facts().0.map(|it| it.case().clone()) else { return Ok(()) };
        let (principal, meta) = (case.principal().clone(), meta.clone());
        let size = case.size() + meta.size_hint();
        let query = move || Query::of_call(case.clone(), checks.clone(), &meta);
        let query = self.compute(&principal, size, query).await?;
        let verdicts = self.consult(&Arc::new(query)).await;
        let unchecked = command.clone();
        *command =
            self.compute(&principal, size, move || unchecked.checked(verdicts.clone())).await?;
        Ok(())
    }

    async fn decide_in_turn<C: Decides>(
        &self,
        command: &mut C,
    ) -> Result<Attempted<C::Output>, Error> {
        let case = command.facts().0.map(|evaluated| evaluated.case().clone());
        let case = case.filter(|_| self.policy().reads_history());
        let run = case.as_ref().map(|case| {
            let run = [case.principal().clone(), case.run().clone()];
            self.0.turns.runs.get_with(run, Arc::default)
        });
        let mut shared = match &run {
            Some(run) => Some(run.read().await),
            None => None,
        };
        let mut _alone = None;
        loop {
            let stale = match self.store().run(command.clone()).await {
                Err(Error::Halted(Halt::Stale(stale))) => stale,
                outcome => return outcome.map(|output| Attempted::Done(Some(output))),
            };
            match (stale, command.facts()) {
                (Stale::Memory(memory), (Some(evaluated), _)) => {
                    let case = evaluated.case().clone();
                    // Each start changes its run's history. So that a call which reads that is not
                    // sent back for ever, the run's other calls now wait until it has been decided.
                    if let Some(run) = run.as_ref().filter(|_| case.reads_history())
                        && let Some(shared) = shared.take()
                    {
                        drop(shared);
                        _alone = Some(run.write().await);
                    }
                    let (principal, size) = (case.principal().clone(), case.size());
                    let evaluate = move || Evaluated::on(case.clone(), (*memory).clone());
                    *evaluated = Box::pin(self.compute(&principal, size, evaluate)).await?;
                }
                (Stale::People(ids), (_, people)) => {
                    for id in ids {
                        let person = Box::pin(self.identity().find_person(&id)).await?;
                        people.insert(id, person.map(|person| person.subject.clone()));
                    }
                }
                (Stale::Checks(checks), _) => return Ok(Attempted::Unchecked(checks)),
                _ => return Ok(Attempted::Done(None)),
            }
        }
    }

    /// Has the door screen `size` bytes, and again with their verdicts if checks must see them.
    pub(crate) async fn screen<T: Awaiting + Send + 'static>(
        &self,
        door: &Door,
        size: usize,
        screen: impl Fn(&Door) -> T + Send + Sync + 'static,
    ) -> Result<T, Error> {
        match at_once(size, || screen(door)) {
            Some(screened) if screened.query().is_none() => Ok(screened),
            tried => Box::pin(self.screen_slowly(door, size, screen, tried)).await,
        }
    }

    async fn screen_slowly<T: Awaiting + Send + 'static>(
        &self,
        door: &Door,
        size: usize,
        screen: impl Fn(&Door) -> T + Send + Sync + 'static,
        tried: Option<T>,
    ) -> Result<T, Error> {
        let screen = Arc::new(screen);
        let through = |door: Door| {
            let screen = screen.clone();
            move || screen(&door)
        };
        let principal = door.case().principal();
        let screened = match tried {
            Some(screened) => screened,
            None => self.compute_apart(principal, through(door.clone())).await?,
        };
        let Some(query) = screened.query() else { return Ok(screened) };
        drop(screened);
        let verdicts = self.consult(&query).await;
        self.compute(principal, size, through(door.checked(verdicts))).await
    }

    /// Takes something through the door.
    pub(crate) async fn pass<
        V: Measured + Clone + Send + Sync + 'static,
        T: Clone + Send + Sync + 'static,
    >(
        &self,
        door: &Door,
        value: V,
        screen: impl Fn(&Door, V) -> Crossing<T> + Send + Sync + 'static,
    ) -> Result<T, Fault> {
        let size = value.size();
        let crossing = self.screen(door, size, move |door| screen(door, value.clone())).await?;
        match crossing.at_once(&self.store().known_stops()) {
            Ok(passed) => Ok(passed?),
            Err(crossing) => Ok(Box::pin(self.store().run(*crossing)).await??),
        }
    }
}

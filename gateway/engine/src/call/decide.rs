//! Getting a decision, at no other caller's cost.

use std::sync::Arc;
use std::time::Duration;

use lockgate_core::command::{Crossing, Decides};
use lockgate_core::{Door, Evaluated, Halt, Measured, Stale};
use lockgate_store::Error;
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

impl Turns {
    pub(crate) fn new() -> Self {
        const IDLE: Duration = Duration::from_mins(1);
        let principals = Cache::builder().time_to_idle(IDLE).build();
        Self { principals, runs: Cache::builder().time_to_idle(IDLE).build() }
    }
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
        if size <= SMALL
            && let Some(done) = lockgate_policy::if_cheap(&work)
        {
            return Ok(done);
        }
        debug!(%principal, "costly work waits its turn");
        let turn = self.0.turns.principals.get_with_by_ref(principal, Arc::default);
        let _turn = turn.lock().await;
        tokio::task::spawn_blocking(work).await.map_err(|_| Error::Panicked)
    }

    /// Has the store take a command's step, on fresh facts as often as it comes back. None if it
    /// was made under rules that a reload has replaced.
    pub(crate) async fn decide<C: Decides>(
        &self,
        mut command: C,
    ) -> Result<Option<C::Output>, Error> {
        // Each start changes its run's history. So that a call which reads that is not sent back
        // for ever, it keeps its turn: the run's other calls wait until it has been decided.
        let case = command.facts().0.map(|evaluated| evaluated.case().clone());
        let case = case.filter(|_| self.policy().reads_history());
        let turn = case.as_ref().map(|case| {
            let run = [case.principal().clone(), case.run().clone()];
            self.0.turns.runs.get_with(run, Arc::default)
        });
        let _turn = match &turn {
            Some(turn) if case.is_some_and(|it| it.reads_history()) => Some(Ok(turn.write().await)),
            Some(turn) => Some(Err(turn.read().await)),
            None => None,
        };
        loop {
            let stale = match self.store().run(command.clone()).await {
                Err(Error::Halted(Halt::Stale(stale))) => stale,
                outcome => return outcome.map(Some),
            };
            match (stale, command.facts()) {
                (Stale::Memory(memory), (Some(evaluated), _)) => {
                    let case = evaluated.case().clone();
                    let (principal, size) = (case.principal().clone(), case.size());
                    let evaluate = move || Evaluated::on(case.clone(), memory.clone());
                    *evaluated = Box::pin(self.compute(&principal, size, evaluate)).await?;
                }
                (Stale::People(ids), (_, people)) => {
                    for id in ids {
                        let person = Box::pin(self.identity().find_person(&id)).await?;
                        people.insert(id, person.map(|person| person.subject.clone()));
                    }
                }
                _ => return Ok(None),
            }
        }
    }

    /// Takes something through the door.
    pub(crate) async fn pass<
        V: Measured + Clone + Send + 'static,
        T: Clone + Send + Sync + 'static,
    >(
        &self,
        door: &Door,
        value: V,
        screen: impl Fn(&Door, V) -> Crossing<T> + Send + 'static,
    ) -> Result<T, Fault> {
        let size = value.size();
        let own = door.clone();
        let screen = move || screen(&own, value.clone());
        let crossing = self.compute(door.case().principal(), size, screen).await?;
        match crossing.at_once(&self.store().known_stops()) {
            Ok(passed) => Ok(passed?),
            Err(crossing) => Ok(Box::pin(self.store().run(*crossing)).await??),
        }
    }
}

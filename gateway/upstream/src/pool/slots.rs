//! Which session serves whom, which makes room for another, and whose state has been lost.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::{BoxFuture, Shared};
use tracing::{info, warn};

use super::machine;
use crate::server::Server;
use crate::session::{Era, Form, Loss, Session};
use crate::{Result, Tenant};

/// More processes that start together would only make each other miss their `start_timeout`.
const STARTING_AT_ONCE: usize = 16;
/// A call finds its tool in a session, lets go of that while it is decided, and then comes back.
const KEPT_FOR_FIRST_CALL: Duration = Duration::from_millis(250);
const LOSSES_KEPT_FOR: Duration = Duration::from_hours(24 * 7);
const MAX_LOSSES: usize = 100_000;

pub(super) type Opening = Shared<BoxFuture<'static, Result<Arc<Session>>>>;
pub(super) type Key = (Tenant, Form);

/// That of a stateless server's session, which serves all tenants.
const SHARED: Key = (Tenant::EVERYONE, Form::Modern);

#[derive(Default)]
pub(super) struct Slots {
    /// A lost session stays until it is replaced or reaped, so that its successor is announced.
    sessions: HashMap<Key, Arc<Session>>,
    pub(super) opening: HashMap<Key, Opening>,
    /// What the successor of each session that ended with state is to tell its first caller.
    losses: HashMap<Key, (Instant, Loss)>,
    pub(super) eras: Eras,
}

/// What the server has spoken when it was offered either era.
#[derive(Default)]
pub(super) struct Eras {
    for_modern: Option<Era>,
    for_legacy: Option<Era>,
    /// Whether the next handshake is to find out again. The sessions that there are still count.
    pub(super) is_in_doubt: bool,
}

/// What it takes to open one more session.
pub(super) enum Vacancy {
    Free,
    /// The end of this one, which has left the pool.
    After(Arc<Session>),
}

impl Slots {
    /// Where the session of `tenant` is, or is expected to be.
    pub(super) fn key(&self, server: &Server, tenant: &Tenant) -> Key {
        let offers_modern = server.offers_modern(tenant);
        let is_modern = self.eras.of(offers_modern).map_or(offers_modern, |it| it == Era::Modern);
        if is_modern && server.endpoint.is_some() && !server.config.is_personal() {
            return SHARED;
        }
        (tenant.clone(), Form::of(is_modern, tenant))
    }

    pub(super) fn find(&self, server: &Server, tenant: &Tenant) -> Option<&Arc<Session>> {
        let any = if tenant.dialect.is_none() { self.latest_of(tenant) } else { None };
        // A modern process keeps its callers, though a later one has answered as a legacy one.
        let modern =
            || self.live(&(tenant.clone(), Form::Modern)).filter(|_| server.offers_modern(tenant));
        any.or_else(|| self.live(&self.key(server, tenant))).or_else(modern)
    }

    /// The session that `tenant` has used last, in whatever form.
    pub(super) fn latest_of(&self, tenant: &Tenant) -> Option<&Arc<Session>> {
        let own = Form::ALL.into_iter().filter_map(|form| self.live(&(tenant.clone(), form)));
        own.max_by_key(|session| *session.last_used.lock())
    }

    /// Any session, and a lost one only if there is no other.
    pub(super) fn any(&self) -> Option<Arc<Session>> {
        self.sessions.values().min_by_key(|session| session.is_lost()).cloned()
    }

    pub(super) fn has_lost(&self, key: &Key) -> bool {
        self.sessions.get(key).is_some_and(|session| session.is_lost())
    }

    /// Whether a session for `tenant` would cost anything.
    pub(super) fn needs_slot(&self, server: &Server, tenant: &Tenant) -> bool {
        self.eras.of(server.offers_modern(tenant)).is_none() || self.key(server, tenant) != SHARED
    }

    pub(super) fn count(&self) -> usize {
        self.sessions.values().filter(|session| !session.is_lost()).count()
    }

    pub(super) fn has_free_slot(&self, server: &Server) -> bool {
        let starting = self.opening.len();
        let costly =
            self.sessions.values().filter(|it| !it.is_lost() && !it.connection.is_shared());
        let taken = costly.count() + starting;
        taken < server.config.assured_sessions
            || (taken < server.config.max_sessions && machine::has_room(starting + 1))
    }

    /// None while the next session must wait.
    pub(super) fn make_room(&mut self, server: &Server) -> Option<Vacancy> {
        if server.endpoint.is_none() && self.opening.len() >= STARTING_AT_ONCE {
            return None;
        }
        if self.has_free_slot(server) {
            return Some(Vacancy::Free);
        }
        let spare = self.sessions.iter().filter(|(_, session)| can_be_spared(session));
        // The one with the least to lose goes first, and of those the one that was used longest ago.
        let (key, session) = spare.min_by_key(|(_, session)| {
            let is_watched = session.idle_since().is_none();
            (is_watched, session.has_state(), *session.last_used.lock())
        })?;
        // In a moment it can go, which is better than that another loses its state now.
        if !session.has_state() && session.last_used.lock().elapsed() < KEPT_FOR_FIRST_CALL {
            return None;
        }
        self.remove(&key.clone(), Loss::Evicted).map(Vacancy::After)
    }

    /// Takes in the session that was opened under `expected`. Gives the session to use, and the
    /// tenant whose lost session it replaces.
    pub(super) fn insert(
        &mut self,
        expected: &Key,
        session: Session,
    ) -> (Arc<Session>, Option<Tenant>) {
        let key = (session.connection.tenant.clone(), session.form());
        let mut replaced = None;
        for place in [expected, &key] {
            if self.has_lost(place) {
                self.remove(place, Loss::Ended);
                let is_for_all = *expected == SHARED || key == SHARED;
                replaced = Some(if is_for_all { Tenant::EVERYONE } else { key.0.clone() });
            }
        }
        if let Some(earlier) = self.sessions.get(&key) {
            // The handshake has only shown that the server has no other era.
            return (earlier.clone(), replaced);
        }
        *session.loss.lock() = self.losses.remove(&key).map(|(_, loss)| loss);
        (self.sessions.entry(key).or_insert(session.into()).clone(), replaced)
    }

    /// Takes out the sessions that are `picked`.
    pub(super) fn remove_all(
        &mut self,
        loss: Loss,
        picked: impl Fn(&Arc<Session>) -> bool,
    ) -> Vec<Arc<Session>> {
        let picked = self.sessions.iter().filter(|(_, session)| picked(session));
        let keys: Vec<Key> = picked.map(|(key, _)| key.clone()).collect();
        keys.iter().filter_map(|key| self.remove(key, loss)).collect()
    }

    pub(super) fn reap(&mut self, keep_for: Duration) {
        self.losses.retain(|_, (at, _)| at.elapsed() < LOSSES_KEPT_FOR);
        self.remove_all(Loss::Reaped, |session| {
            let is_stale = session.idle_since().is_some_and(|since| since.elapsed() >= keep_for);
            is_stale && !session.connection.is_shared()
        });
    }

    fn live(&self, key: &Key) -> Option<&Arc<Session>> {
        self.sessions.get(key).filter(|session| !session.is_lost())
    }

    fn remove(&mut self, key: &Key, loss: Loss) -> Option<Arc<Session>> {
        let session = self.sessions.remove(key)?;
        let mut untold = session.loss.lock().take();
        if session.has_state() {
            let loss = if session.is_lost() { Loss::Ended } else { loss };
            let server = session.connection.server.name();
            let principal = key.0.principal.as_deref();
            if loss == Loss::Evicted {
                warn!(server, principal, "a session's state is gone: {loss}");
            } else {
                info!(server, principal, "a session's state is gone: {loss}");
            }
            untold = Some(loss);
        }
        // A server that everyone shares keeps no state about a caller.
        if let Some(loss) = untold
            && !key.0.is_everyone()
            && self.losses.len() < MAX_LOSSES
        {
            self.losses.insert(key.clone(), (Instant::now(), loss));
        }
        Some(session)
    }
}

fn can_be_spared(session: &Arc<Session>) -> bool {
    !(session.is_lost() || session.is_busy() || session.connection.is_shared())
}

impl Eras {
    pub(super) fn of(&self, offers_modern: bool) -> Option<Era> {
        if offers_modern { self.for_modern } else { self.for_legacy }
    }

    pub(super) fn learn(&mut self, offers_modern: bool, spoken: Era) {
        self.is_in_doubt = false;
        // A server that declines one era has only the other.
        if offers_modern || spoken == Era::Modern {
            self.for_modern = Some(spoken);
        }
        if !offers_modern || spoken != Era::Modern {
            self.for_legacy = Some(spoken);
        }
    }
}

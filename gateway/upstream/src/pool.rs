//! The sessions of one server: shared, bounded and reaped.

mod health;

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared, join_all};
use lockgate_config::ServerConfig;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use health::Status;
pub use health::{Health, State};

use crate::server::{OnNotice, Server};
use crate::session::{Era, Session};
use crate::subscription::Subscriptions;
use crate::{Error, Kind, Notice, Options, Result, Tenant, Upstream, handshake};

/// How long a restart lets running calls go on.
const RESTART_GRACE: Duration = Duration::from_secs(5);

type Opening = Shared<BoxFuture<'static, Result<Arc<Session>>>>;

pub(crate) struct Pool {
    pub(crate) server: Arc<Server>,
    pub(crate) subscriptions: Mutex<Subscriptions>,
    slots: Mutex<Slots>,
    status: Mutex<Status>,
    /// Fires at the next restart or the shutdown, and ends the handshakes and retries until then.
    restarted: Mutex<CancellationToken>,
}

#[derive(Default)]
struct Slots {
    /// A lost session stays until it is replaced or reaped, so that its successor is announced.
    /// That of a stateless server serves all tenants, and is the only one.
    sessions: HashMap<Tenant, Arc<Session>>,
    opening: HashMap<Tenant, Opening>,
    era: Option<Era>,
}

impl Upstream {
    /// Connects to nothing yet. `on_notice` must not block.
    pub fn new(config: Arc<ServerConfig>, options: &Options, on_notice: OnNotice) -> Result<Self> {
        let server = Server::new(config, options, on_notice)?;
        let pool = Arc::new(Pool {
            restarted: server.stopped.child_token().into(),
            server: server.into(),
            subscriptions: Mutex::default(),
            slots: Mutex::default(),
            status: Mutex::default(),
        });
        tokio::spawn(reap(Arc::downgrade(&pool)));
        Ok(Self(pool))
    }

    /// Ends every session, and waits until every process is gone.
    pub async fn shutdown(&self) {
        let server = &self.0.server;
        server.stopped.cancel();
        *self.0.slots.lock() = Slots::default();
        server.tasks.close();
        server.tasks.wait().await;
    }

    /// Ends every session and process, and forgets the server's era and its failures, so that the
    /// next use starts afresh. Running calls get a few seconds to finish. Returns when all is gone.
    pub async fn restart(&self) {
        let Pool { server, slots, status, restarted, .. } = &*self.0;
        let old = {
            let mut slots = slots.lock();
            std::mem::replace(&mut *restarted.lock(), server.stopped.child_token()).cancel();
            *status.lock() = Status::default();
            std::mem::take(&mut *slots)
        };
        let ending = old.sessions.into_values().map(|session| {
            session.connection.lost.cancel();
            server.tasks.spawn(session.close_within(RESTART_GRACE))
        });
        let ended = join_all(ending);
        server.announce(Notice::Reconnected { tenant: Tenant::EVERYONE });
        ended.await;
    }

    /// A session that may serve `tenant`.
    pub(crate) async fn session(&self, tenant: &Tenant) -> Result<Arc<Session>> {
        loop {
            let opening = {
                let mut slots = self.0.slots.lock();
                if let Some(session) = slots.shared().or_else(|| slots.sessions.get(tenant))
                    && !session.is_lost()
                {
                    return Ok(session.clone());
                }
                self.join_or_begin(&mut slots, tenant)?
            };
            let session = opening.await?;
            if session.connection.is_shared() || session.connection.tenant == *tenant {
                return Ok(session);
            }
        }
    }

    /// Gives up the sessions of `principal`, whose tokens are now another account's, or none.
    pub(crate) fn end_sessions_of(&self, principal: Arc<str>) {
        let principal = Some(principal);
        for (_, session) in
            self.0.slots.lock().sessions.extract_if(|it, _| it.principal == principal)
        {
            session.connection.lost.cancel();
        }
        self.0.server.announce(Notice::Reconnected { tenant: Tenant { principal, run: None } });
    }

    fn join_or_begin(&self, slots: &mut Slots, tenant: &Tenant) -> Result<Opening> {
        let Pool { server, status, .. } = &*self.0;
        if server.stopped.is_cancelled() {
            return Err(Error::shut_down());
        }
        let is_http = server.endpoint.is_some();
        // An HTTP server that has lost a session may have been upgraded.
        if is_http && slots.sessions.contains_key(tenant) && !slots.opening.contains_key(tenant) {
            slots.era = None;
        }
        // While an HTTP server may be stateless, one handshake finds that out for all tenants.
        let one_for_all = is_http
            && !server.config.is_personal()
            && matches!(slots.era, None | Some(Era::Modern));
        let any = slots.opening.values().next().filter(|_| one_for_all);
        if let Some(opening) = slots.opening.get(tenant).or(any) {
            return Ok(opening.clone());
        }
        status.lock().check_not_just_failed()?;
        let evicted = slots.make_room(tenant, server.config.max_sessions)?;
        let open = self.clone().open(tenant.clone(), slots.era, evicted);
        let task = tokio::spawn(self.0.restarted.lock().clone().run_until_cancelled_owned(open));
        let abandoned = || Err(Error::new(Kind::ShutDown, "it was stopped as it started"));
        let opening = task.map(move |it| it.ok().flatten().unwrap_or_else(abandoned));
        let opening = opening.boxed().shared();
        slots.opening.insert(tenant.clone(), opening.clone());
        Ok(opening)
    }

    async fn open(
        self,
        tenant: Tenant,
        known: Option<Era>,
        evicted: Option<Arc<Session>>,
    ) -> Result<Arc<Session>> {
        let Pool { server, slots, status, .. } = &*self.0;
        if let Some(evicted) = evicted {
            evicted.connection.close().await;
        }
        match handshake::open(server, &tenant, known).await {
            Ok(session) => {
                let revision = session.description.revision;
                tracing::debug!(server = server.name(), revision = revision.as_str(), "connected");
                let session = Arc::new(session);
                let replaced = slots.lock().insert(&tenant, &session);
                status.lock().revision = Some(revision);
                if !self.note_success(None)
                    && let Some(tenant) = replaced
                {
                    server.announce(Notice::Reconnected { tenant });
                }
                Ok(session)
            }
            Err(mut error) => {
                // A process that hangs may be a legacy one that the probe has upset.
                let hung = server.endpoint.is_none() && error.kind == Kind::Timeout;
                if !(server.config.is_personal() && error.is_about_credentials()) {
                    let is_outage = error.is_outage();
                    error = error.causing(Kind::Handshake { is_outage }, "cannot connect");
                }
                self.note_failure(&tenant, None, &error);
                let mut slots = slots.lock();
                slots.era = (hung && known.is_none()).then_some(Era::Legacy);
                slots.opening.remove(&tenant);
                Err(error)
            }
        }
    }
}

impl Slots {
    fn shared(&self) -> Option<&Arc<Session>> {
        self.sessions.get(&Tenant::EVERYONE).filter(|session| session.connection.is_shared())
    }

    fn count(&self) -> usize {
        self.sessions.values().filter(|session| !session.is_lost()).count()
    }

    /// Takes out the idle session that was used longest ago, if `tenant` needs its place.
    fn make_room(&mut self, tenant: &Tenant, limit: usize) -> Result<Option<Arc<Session>>> {
        if self.count() + self.opening.len() < limit {
            return Ok(None);
        }
        let others = self.sessions.iter().filter(|(other, it)| *other != tenant && !it.is_lost());
        let idle = others.filter_map(|(other, session)| Some((session.idle_since()?, other)));
        let (_, oldest) = idle.min_by_key(|(since, _)| *since).ok_or_else(|| {
            let advice = "raise `max_sessions`, or share them";
            let message = format!("all {limit} sessions of the server are in use; {advice}");
            Error::new(Kind::Full, message)
        })?;
        Ok(self.sessions.remove(&oldest.clone()))
    }

    /// Returns the tenant whose earlier session this one replaces.
    fn insert(&mut self, tenant: &Tenant, session: &Arc<Session>) -> Option<Tenant> {
        self.opening.remove(tenant);
        self.era = Some(session.era());
        let owner = &session.connection.tenant;
        let replaced = if session.connection.is_shared() || self.shared().is_some() {
            self.sessions.drain().next().and(Some(Tenant::EVERYONE))
        } else {
            self.sessions.get(owner).and(Some(owner.clone()))
        };
        self.sessions.insert(owner.clone(), session.clone());
        replaced
    }
}

async fn reap(pool: Weak<Pool>) {
    while let Some(pool) = pool.upgrade().filter(|pool| !pool.server.stopped.is_cancelled()) {
        let keep_for = pool.server.config.reap_after;
        pool.slots.lock().sessions.retain(|_, session| {
            let is_fresh = session.idle_since().is_none_or(|since| since.elapsed() < keep_for);
            is_fresh || session.connection.is_shared()
        });
        drop(pool);
        let pause = (keep_for / 4).clamp(Duration::from_millis(25), Duration::from_secs(30));
        tokio::time::sleep(pause).await;
    }
}

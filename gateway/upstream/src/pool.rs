//! The sessions of one server: opening them in turn, and ending them.

mod health;
mod machine;
mod slots;

use std::mem;
use std::pin::pin;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::FutureExt;
use lockgate_config::{HumanDuration, ServerConfig};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub(crate) use health::Status;
pub use health::{Fault, Health, State};
use slots::{Eras, Key, Opening, Slots, Vacancy};

use crate::server::{OnNotice, Server};
use crate::session::{Era, LOOK_EVERY, Loss, Session};
use crate::subscription::Subscriptions;
use crate::{Error, Kind, Notice, Options, Result, Tenant, Upstream, handshake};

/// How long a restart lets running calls go on.
const RESTART_GRACE: Duration = Duration::from_secs(5);

pub(crate) struct Pool {
    pub(crate) server: Arc<Server>,
    pub(crate) subscriptions: Mutex<Subscriptions>,
    slots: Mutex<Slots>,
    /// Held by the first of those who wait for a slot. The others get it in the order they came.
    line: tokio::sync::Mutex<()>,
    /// Wakes those in line when a handshake begins, since it may be for them too.
    begun: Notify,
    /// Fires at the next restart or the shutdown, and ends the handshakes and retries until then.
    restarted: Mutex<CancellationToken>,
    /// The sessions that a restart is ending.
    ending: TaskTracker,
}

enum Place {
    Open(Arc<Session>),
    Opening(Opening),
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
            line: tokio::sync::Mutex::default(),
            begun: Notify::new(),
            ending: TaskTracker::new(),
        });
        // Only a closed tracker can be waited for. It takes tasks all the same.
        pool.ending.close();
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
        let Pool { server, slots, restarted, ending, .. } = &*self.0;
        {
            let mut slots = slots.lock();
            mem::replace(&mut *restarted.lock(), server.stopped.child_token()).cancel();
            *server.status.lock() = Status::default();
            server.list_pauses.clear();
            slots.opening.clear();
            slots.eras = Eras::default();
            for session in slots.remove_all(Loss::Restarted, |_| true) {
                session.connection.lost.cancel();
                ending.spawn(session.close_within(RESTART_GRACE));
            }
        }
        server.announce(Notice::Reconnected { tenant: Tenant::EVERYONE });
        ending.wait().await;
    }

    /// The session of `tenant`, if it is open.
    pub(crate) fn open_session(&self, tenant: &Tenant) -> Option<Arc<Session>> {
        self.0.slots.lock().find(&self.0.server, tenant).cloned()
    }

    /// A session that may serve `tenant`, in its client's era if the server has that.
    pub(crate) async fn session(&self, tenant: &Tenant) -> Result<Arc<Session>> {
        loop {
            let place = match self.place(tenant, false)? {
                Some(place) => place,
                None => Box::pin(self.wait_for_place(tenant)).await?,
            };
            let session = match place {
                Place::Open(session) => return Ok(session),
                Place::Opening(opening) => opening.await?,
            };
            // The handshake may have been another's, and have shown that it cannot be shared.
            let key = self.0.slots.lock().key(&self.0.server, tenant);
            if session.connection.tenant == key.0 && session.form() == key.1 {
                return Ok(session);
            }
        }
    }

    /// Whether `tenant` could have a session without ending another's.
    pub(crate) fn has_room_for(&self, tenant: &Tenant) -> bool {
        let Pool { server, slots, .. } = &*self.0;
        let slots = slots.lock();
        slots.find(server, tenant).is_some()
            || !slots.needs_slot(server, tenant)
            || slots.has_free_slot(server)
    }

    /// Gives up the sessions of `principal`, whose tokens are now another account's, or none.
    pub(crate) fn end_sessions_of(&self, principal: Arc<str>) {
        let tenant = Tenant { principal: Some(principal), ..Tenant::EVERYONE };
        let is_theirs = |it: &Arc<Session>| it.connection.tenant.principal == tenant.principal;
        for session in self.0.slots.lock().remove_all(Loss::NewAccount, is_theirs) {
            session.connection.lost.cancel();
        }
        self.0.server.announce(Notice::Reconnected { tenant });
    }

    /// Whoever gives up waiting leaves the line, and has ended nobody's session.
    async fn wait_for_place(&self, tenant: &Tenant) -> Result<Place> {
        let Pool { server, line, begun, .. } = &*self.0;
        let waiting = async {
            let mut in_line = pin!(line.lock());
            let mut turn = None;
            loop {
                let has_begun = begun.notified();
                if let Some(place) = self.place(tenant, turn.is_some())? {
                    return Ok(place);
                }
                tokio::select! {
                    biased;
                    first = &mut in_line, if turn.is_none() => turn = Some(first),
                    () = has_begun => {}
                    // Nothing announces that the machine has room again.
                    () = sleep(LOOK_EVERY), if turn.is_some() => {}
                }
            }
        };
        let limit = server.config.call_timeout;
        timeout(limit, waiting).await.map_err(|_| {
            let limit = HumanDuration(limit);
            let advice = "raise `max_sessions`, or share them";
            Error::new(Kind::Full, format!("all its sessions were in use for {limit}; {advice}"))
        })?
    }

    /// The tenant's session or handshake. One that needs a slot is begun only by the first in line.
    fn place(&self, tenant: &Tenant, is_first: bool) -> Result<Option<Place>> {
        let Pool { server, slots, restarted, begun, .. } = &*self.0;
        let mut slots = slots.lock();
        if let Some(session) = slots.find(server, tenant) {
            return Ok(Some(Place::Open(session.clone())));
        }
        if server.stopped.is_cancelled() {
            return Err(Error::shut_down());
        }
        let key = slots.key(server, tenant);
        if let Some(opening) = slots.opening.get(&key) {
            return Ok(Some(Place::Opening(opening.clone())));
        }
        server.status.lock().check_not_just_failed()?;
        let vacancy = match slots.needs_slot(server, tenant) {
            false => Some(Vacancy::Free),
            true if is_first => slots.make_room(server),
            true => None,
        };
        let Some(vacancy) = vacancy else { return Ok(None) };
        // An HTTP server that has lost a session may have been upgraded.
        slots.eras.is_in_doubt |= server.endpoint.is_some() && slots.has_lost(&key);
        let known = slots.eras.of(server.offers_modern(tenant)).filter(|_| !slots.eras.is_in_doubt);

        let restarted = restarted.lock().clone();
        let open = self.clone().open(tenant.clone(), key.clone(), known, vacancy, restarted);
        let opening = tokio::spawn(open).map(|opened| opened.unwrap_or(Err(Error::shut_down())));
        let opening = opening.boxed().shared();
        slots.opening.insert(key, opening.clone());
        begun.notify_waiters();
        Ok(Some(Place::Opening(opening)))
    }

    async fn open(
        self,
        tenant: Tenant,
        key: Key,
        known: Option<Era>,
        vacancy: Vacancy,
        restarted: CancellationToken,
    ) -> Result<Arc<Session>> {
        let Pool { server, slots, ending, .. } = &*self.0;
        let handshake = async {
            if let Vacancy::After(evicted) = vacancy {
                evicted.connection.close().await;
            }
            // An old process may hold a port or a lock that the new one needs.
            if server.endpoint.is_none() {
                ending.wait().await;
            }
            handshake::open(server, &tenant, known).await
        };
        let opened = restarted.run_until_cancelled(handshake).await;
        let mut slots = slots.lock();
        let Some(opened) = opened.filter(|_| !restarted.is_cancelled()) else {
            return Err(Error::new(Kind::ShutDown, "it was stopped while it started"));
        };
        slots.opening.remove(&key);
        let offers_modern = server.offers_modern(&tenant);
        match opened {
            Ok(session) => {
                let revision = session.description.revision;
                tracing::debug!(server = server.name(), revision = revision.as_str(), "connected");
                slots.eras.learn(offers_modern, session.era());
                let (session, replaced) = slots.insert(&key, session);
                drop(slots);
                server.status.lock().revision = Some(revision);
                if !self.note_success(None)
                    && let Some(tenant) = replaced
                {
                    server.announce(Notice::Reconnected { tenant });
                }
                Ok(session)
            }
            Err(mut error) => {
                // A program that cannot run twice must serve both eras in the one that it began in.
                if error.kind == Kind::Exited
                    && slots.eras.of(offers_modern).is_none()
                    && let Some(running) = slots.latest_of(&tenant).cloned()
                {
                    let error = error.details();
                    tracing::warn!(
                        server = server.name(),
                        error,
                        "cannot start it for a second era"
                    );
                    slots.eras.learn(offers_modern, running.era());
                    return Ok(running);
                }
                slots.eras.is_in_doubt = true;
                // A process that hangs may be a legacy one that the probe has upset.
                let hung = server.endpoint.is_none() && error.kind == Kind::Timeout;
                if hung && known.is_none() && offers_modern && server.config.revision.is_none() {
                    slots.eras.learn(offers_modern, Era::Legacy);
                }
                drop(slots);
                if !(server.config.is_personal() && error.is_about_credentials()) {
                    let is_outage = error.is_outage();
                    error = error.causing(Kind::Handshake { is_outage }, "cannot connect");
                }
                self.note_failure(&tenant, None, &error);
                Err(error)
            }
        }
    }
}

async fn reap(pool: Weak<Pool>) {
    while let Some(pool) = pool.upgrade().filter(|pool| !pool.server.stopped.is_cancelled()) {
        let keep_for = pool.server.config.reap_after;
        pool.slots.lock().reap(keep_for);
        drop(pool);
        sleep((keep_for / 4).clamp(Duration::from_millis(25), Duration::from_secs(30))).await;
    }
}

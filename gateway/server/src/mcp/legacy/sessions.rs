//! The sessions that are in use, by principal. Idle ones are left to the store.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use http::StatusCode;
use lockgate_engine::{Caller, Engine};
use parking_lot::Mutex;
use tokio::sync::watch;

use super::session::{Saved, Session};
use super::{Input, Writer};
use crate::quota::Quotas;
use crate::request::Sender;
use crate::response::{self, Rejection, Response, Result};

/// How long a session that nothing holds open stays in memory.
const IDLE: Duration = Duration::from_mins(10);
const ROOM_CHECK: Duration = Duration::from_millis(500);

type ById = HashMap<String, Arc<Session>>;

pub(crate) struct Sessions {
    engine: Engine,
    table: Mutex<HashMap<Arc<str>, ById>>,
}

impl Sessions {
    pub(crate) fn new(engine: Engine, quotas: Arc<Quotas>) -> Arc<Self> {
        let sessions = Arc::new(Self { engine, table: Mutex::default() });
        tokio::spawn(sweep(Arc::downgrade(&sessions)));
        tokio::spawn(make_room(Arc::downgrade(&sessions), quotas));
        tokio::spawn(drop_ended(Arc::downgrade(&sessions), sessions.engine.endings()));
        if sessions.engine.has_replicas() {
            tokio::spawn(sessions.clone().follow_peers(sessions.engine.peers()));
        }
        sessions
    }

    pub(super) fn begin(&self, caller: Caller, shared_writer: Option<Arc<Writer>>) -> Arc<Session> {
        self.insert(hex::encode(rand::random::<[u8; 16]>()), caller, shared_writer)
    }

    /// A session of the sender's on its route. Anybody else's is like one that has ended.
    pub(super) async fn find(&self, sender: &Sender, id: Option<&str>) -> Result<Arc<Session>> {
        let id = id.ok_or_else(super::no_session)?;
        let session = match self.get(sender.principal.id(), id) {
            // Another replica may have changed or ended it.
            Some(session) if self.engine.has_replicas() => self.refresh(session).await?,
            None => self.restore(sender, id).await?,
            known => known,
        };
        let Some(session) = session.filter(|it| it.caller.route.name() == sender.route.name())
        else {
            let why = format!(
                "Session not found; send `initialize` again. A principal keeps its latest {} \
                 sessions (limits.sessions).",
                self.engine.config().limits.sessions
            );
            return Err(Rejection::new(StatusCode::NOT_FOUND, why));
        };
        *session.used.lock() = Instant::now();
        Ok(session)
    }

    /// Answers a `DELETE`.
    pub(crate) async fn end(&self, sender: &Sender, id: Option<&str>) -> Result<Response> {
        let session = self.find(sender, id).await?;
        session.ended.cancel();
        // The store goes first, or a request in between could restore the session from it.
        self.engine.sessions().end_session(session.id.clone()).await.ok();
        self.forget(&session);
        session.tell_peers(Input::Changed).await;
        Ok(response::empty(StatusCode::OK))
    }

    pub(super) fn get(&self, principal: &str, id: &str) -> Option<Arc<Session>> {
        self.table.lock().get(principal)?.get(id).cloned()
    }

    /// Brings a session up to what the store has of it. None if it has ended.
    pub(super) async fn refresh(&self, session: Arc<Session>) -> Result<Option<Arc<Session>>> {
        // A session of the old transport is never stored.
        if session.shared_writer.is_none() {
            let Some(saved) = self.saved(session.principal(), &session.id).await? else {
                self.forget(&session);
                return Ok(None);
            };
            session.adopt(saved).await;
        }
        Ok(Some(session))
    }

    pub(super) fn forget(&self, session: &Session) {
        session.ended.cancel();
        if let Some(own) = self.table.lock().get_mut(session.principal()) {
            own.remove(&session.id);
        }
    }

    /// At the limit, the principal's least recently used session makes room.
    fn insert(
        &self,
        id: String,
        caller: Caller,
        shared_writer: Option<Arc<Writer>>,
    ) -> Arc<Session> {
        let session = Session::new(id.clone(), self.engine.clone(), caller, shared_writer);
        let mut table = self.table.lock();
        let own = table.entry(session.principal().clone()).or_default();
        if own.len() >= self.engine.config().limits.sessions
            && let Some(oldest) = own.values().min_by_key(|it| (is_held_open(it), *it.used.lock()))
        {
            oldest.ended.cancel();
            own.remove(&oldest.id.clone());
        }
        own.entry(id).or_insert(Arc::new(session)).clone()
    }

    async fn restore(&self, sender: &Sender, id: &str) -> Result<Option<Arc<Session>>> {
        let saved = self.saved(sender.principal.id(), id).await?;
        let Some(saved) = saved.filter(|saved| saved.server.as_ref() == sender.route.name()) else {
            return Ok(None);
        };
        let session = self.insert(id.into(), sender.caller(saved.client.clone()), None);
        session.adopt(saved).await;
        Ok(Some(session))
    }

    async fn saved(&self, principal: &str, id: &str) -> Result<Option<Saved>> {
        match self.engine.sessions().resume_session(id.into(), principal.into()).await {
            Ok(saved) => Ok(saved.and_then(|saved| saved.read())),
            Err(cause) => Err(Rejection::new(StatusCode::SERVICE_UNAVAILABLE, cause)),
        }
    }
}

/// Whether a stream or a request has the session, besides the table.
fn is_held_open(session: &Arc<Session>) -> bool {
    Arc::strong_count(session) > 1
}

/// Lets go of what is kept for resuming while room is scarce: first of what has been sent once.
async fn make_room(sessions: Weak<Sessions>, quotas: Arc<Quotas>) {
    loop {
        tokio::time::sleep(ROOM_CHECK).await;
        let Some(sessions) = sessions.upgrade() else { return };
        if !quotas.is_half_full() {
            continue;
        }
        let table = sessions.table.lock();
        let streams: Vec<_> =
            table.values().flat_map(ById::values).flat_map(|it| it.streams()).collect();
        drop(table);
        for stream in streams.iter().take_while(|_| quotas.is_half_full()) {
            stream.drop_read();
        }
        for stream in &streams {
            stream.drop_abandoned();
        }
    }
}

/// Lets go of the sessions whose credentials have been ended, so that no later one of the same
/// principal finds here what the store has dropped.
async fn drop_ended(sessions: Weak<Sessions>, mut endings: watch::Receiver<u64>) {
    while endings.changed().await.is_ok() {
        let Some(sessions) = sessions.upgrade() else { return };
        let all: Vec<_> = sessions.table.lock().values().flat_map(ById::values).cloned().collect();
        for session in all {
            let remaining = sessions.engine.identity().remaining(&session.caller.principal).await;
            if matches!(remaining, Ok(Some(Duration::ZERO))) {
                sessions.forget(&session);
            }
        }
    }
}

async fn sweep(sessions: Weak<Sessions>) {
    loop {
        tokio::time::sleep(IDLE / 2).await;
        let Some(sessions) = sessions.upgrade() else { return };
        sessions.table.lock().retain(|_, own| {
            own.retain(|_, session| {
                session.drop_old_streams();
                is_held_open(session) || session.used.lock().elapsed() < IDLE
            });
            !own.is_empty()
        });
    }
}

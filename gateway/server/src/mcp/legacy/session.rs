//! One legacy client's session. It is a matter of transport alone, and never a run.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Weak};
use std::time::Instant;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use lockgate_config::ServerName;
use lockgate_engine::{Caller, Engine, Feed, Interests, Presence};
use lockgate_wire::{Client, Json, Params, Reply, RequestId, RpcError, method};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{oneshot, watch};
use tokio_util::sync::CancellationToken;

use crate::mcp::stream::{Reader, Stream, Writer};
use crate::response;

/// How many streams that have ended are kept for resuming.
const KEPT_STREAMS: usize = 8;
/// The bytes that a client may say of itself.
const MAX_CLIENT: usize = 16 << 10;

pub(crate) struct Session {
    pub(super) id: String,
    pub(super) engine: Engine,
    /// As it was when the session came to this replica.
    pub(super) caller: Caller,
    pub(super) interests: Interests,
    feed: tokio::sync::Mutex<Feed>,
    /// The one stream of the old transport.
    pub(super) shared_writer: Option<Arc<Writer>>,
    /// Ends the session's own stream and its questions. Its calls run on.
    pub(super) ended: CancellationToken,
    pub(super) client: Mutex<Arc<Client>>,
    pub(super) used: Mutex<Instant>,
    ids: RandomState,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Ends the stream that reads the feed.
    listener: CancellationToken,
    streams: Vec<Arc<Stream>>,
    /// By the hash of their id, since the id itself would keep its whole message.
    requests: Vec<(u64, Weak<watch::Sender<Presence>>)>,
    questions: HashMap<u64, oneshot::Sender<Reply>>,
}

/// What outlives a restart.
#[derive(Serialize, Deserialize)]
pub(super) struct Saved {
    /// The name of its route.
    pub(super) server: Option<ServerName>,
    pub(super) client: Arc<Client>,
    subscriptions: Vec<String>,
}

/// The client of an `initialize`, in a copy that does not keep the request's message.
pub(super) fn client_of(params: &Params) -> Result<Client, RpcError> {
    let copy = Json::of(&Client::initializing(params)?);
    copy.read().filter(|_| copy.text().len() <= MAX_CLIENT).ok_or_else(|| {
        let why = format!("`clientInfo` and `capabilities` have at most {MAX_CLIENT} bytes");
        RpcError::invalid_params(why)
    })
}

impl Session {
    pub(super) fn new(
        id: String,
        engine: Engine,
        caller: Caller,
        shared_writer: Option<Arc<Writer>>,
    ) -> Self {
        let interests = Interests::default();
        Self {
            id,
            client: caller.client.clone().into(),
            used: Instant::now().into(),
            state: Mutex::default(),
            feed: engine.feed(caller.clone(), interests.clone()).into(),
            caller,
            ended: CancellationToken::new(),
            ids: RandomState::new(),
            engine,
            interests,
            shared_writer,
        }
    }

    pub(super) fn principal(&self) -> &Arc<str> {
        self.caller.principal.id()
    }

    pub(super) fn client(&self) -> Arc<Client> {
        self.client.lock().clone()
    }

    /// Stores the session. If that fails it still works, until the next restart.
    pub(super) async fn save(&self) {
        if self.shared_writer.is_some() || self.ended.is_cancelled() {
            return;
        }
        let saved = Json::of(&Saved {
            server: self.caller.route.name().cloned(),
            client: self.client(),
            subscriptions: self.interests.uris(),
        });
        let limit = self.engine.config().limits.sessions as u64;
        self.engine
            .sessions()
            .save_session(self.id.clone(), self.principal().to_string(), saved, limit)
            .await
            .ok();
    }

    /// Becomes as it was saved, perhaps by another replica.
    pub(super) async fn adopt(&self, saved: Saved) {
        *self.client.lock() = saved.client;
        let mine = self.interests.uris();
        for uri in mine.iter().filter(|uri| !saved.subscriptions.contains(uri)) {
            self.interests.remove(uri);
        }
        for uri in saved.subscriptions.iter().filter(|uri| !mine.contains(uri)) {
            if let Err(error) = self.engine.subscribe(&self.caller, &self.interests, uri).await {
                tracing::warn!(%error, "a session's subscription could not be renewed");
            }
        }
    }

    /// What concerns no request, as events. They wait while nobody listens, and a new listener
    /// takes over from the last.
    pub(super) fn notifications(
        self: &Arc<Self>,
    ) -> impl futures_util::Stream<Item = Bytes> + use<> {
        let listener = self.ended.child_token();
        std::mem::replace(&mut self.state.lock().listener, listener.clone()).cancel();
        let events = stream::unfold(self.clone(), |session| async move {
            loop {
                let notification = session.feed.lock().await.next().await?;
                let level = session.client().log_level;
                if notification.method != method::LOG_MESSAGE
                    || level.is_some_and(|level| level.admits(&notification.params.members))
                {
                    return Some((response::event(None, notification.to_json()), session));
                }
            }
        });
        events.take_until(listener.cancelled_owned())
    }

    /// Keeps a stream for a client that loses it.
    pub(super) fn keep(&self, stream: &Arc<Stream>) {
        self.drop_old_streams();
        self.state.lock().streams.push(stream.clone());
    }

    pub(super) fn drop_old_streams(&self) {
        let streams = &mut self.state.lock().streams;
        let ended = streams.iter().filter(|stream| stream.has_ended()).count();
        let oldest_first = streams.extract_if(.., |stream| stream.has_ended());
        oldest_first.take(ended.saturating_sub(KEPT_STREAMS)).for_each(drop);
    }

    pub(super) fn streams(&self) -> Vec<Arc<Stream>> {
        self.state.lock().streams.clone()
    }

    pub(super) fn resume(&self, name: &str, seen: usize) -> Option<Reader> {
        let streams = &self.state.lock().streams;
        streams.iter().find(|stream| stream.name.as_deref() == Some(name))?.resume(seen)
    }

    /// Lets the client cancel a request by its id, which is used for nothing else.
    pub(crate) fn track(&self, id: &RequestId, presence: &Arc<watch::Sender<Presence>>) {
        let requests = &mut self.state.lock().requests;
        // Sweeping only where the list would grow keeps the cost constant on average.
        if requests.len() == requests.capacity() {
            requests.retain(|(_, presence)| presence.strong_count() > 0);
            requests.reserve(requests.len());
        }
        requests.push((self.ids.hash_one(id.as_json()), Arc::downgrade(presence)));
    }

    /// Of two requests with one id, the older is the one that has timed out.
    pub(super) fn cancel(&self, id: &Json) -> bool {
        let id = self.ids.hash_one(id);
        let requests = &mut self.state.lock().requests;
        let mut same = requests.extract_if(.., |(its, _)| *its == id);
        let presence = same.find_map(|(_, presence)| presence.upgrade());
        presence.map(|presence| presence.send_replace(Presence::Cancelled)).is_some()
    }

    /// The id for a request to the client, and its answer.
    pub(super) fn question(&self) -> (u64, oneshot::Receiver<Reply>) {
        // Random, so that none is used twice in a session that outlives a restart.
        let id = u64::from(rand::random::<u32>() >> 1) + 1;
        let (asker, answer) = oneshot::channel();
        let questions = &mut self.state.lock().questions;
        questions.retain(|_, asker| !asker.is_closed());
        questions.insert(id, asker);
        (id, answer)
    }

    pub(super) fn answer(&self, question: u64, reply: &Reply) -> bool {
        let asker = self.state.lock().questions.remove(&question);
        asker.is_some_and(|asker| asker.send(reply.clone()).is_ok())
    }
}

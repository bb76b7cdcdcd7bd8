//! The way back to a caller while its request is open.

use std::sync::Arc;

use futures_util::future::{BoxFuture, OptionFuture};
use lockgate_wire::{Json, LogLevel, Notification, Object, meta, method};
use parking_lot::Mutex;
use tokio::sync::watch;

/// The gateway's own progress must rise, yet stay under any that the server will report.
const TICK: f64 = 1e-6;

/// Whether a caller still waits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Presence {
    /// It does.
    Here,
    /// Its connection is gone, but it may come back for the answer.
    Away,
    /// It has given the request up.
    Cancelled,
}

/// Where the notifications of one request go.
#[derive(Clone, derive_more::Debug)]
pub struct Outlet(#[debug(skip)] Arc<Shared>);

type Sink = Box<dyn Fn(Notification) + Send>;

struct Shared {
    /// None once the request has been answered.
    sink: Mutex<Option<Sink>>,
    presence: watch::Receiver<Presence>,
    token: Option<Json>,
    log_level: Option<LogLevel>,
    /// The latest progress that was sent, and whether the gateway has made any up.
    progress: Mutex<(f64, bool)>,
    deferred: Mutex<Option<BoxFuture<'static, ()>>>,
}

impl Outlet {
    /// For a request with this `_meta`. `sink` must drop what it has no room for, so that a caller
    /// who does not read holds up nobody.
    pub fn new(
        sink: impl Fn(Notification) + Send + 'static,
        presence: watch::Receiver<Presence>,
        request_meta: &Object,
        log_level: Option<LogLevel>,
    ) -> Self {
        let token =
            request_meta.get(meta::PROGRESS_TOKEN).filter(|token| !token.is_null()).cloned();
        Self(Arc::new(Shared {
            sink: Mutex::new(Some(Box::new(sink))),
            presence,
            token,
            log_level,
            progress: Mutex::default(),
            deferred: Mutex::default(),
        }))
    }

    /// Lets no more notifications through, as the request is about to be answered.
    pub fn close(&self) {
        self.0.sink.lock().take();
    }

    /// Does what is left to do for the request once it has been answered. This must be awaited.
    pub async fn finish(self) {
        let deferred = self.0.deferred.lock().take();
        OptionFuture::from(deferred).await;
    }

    pub(crate) fn defer(&self, work: BoxFuture<'static, ()>) {
        *self.0.deferred.lock() = Some(work);
    }

    /// Returns once the caller is at least as far gone as `presence`.
    pub async fn is_now(&self, presence: Presence) {
        self.0.presence.clone().wait_for(|now| *now >= presence).await.ok();
    }

    pub(crate) fn presence(&self) -> Presence {
        *self.0.presence.borrow()
    }

    pub(crate) fn wants_progress(&self) -> bool {
        self.0.token.is_some()
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.0.sink.lock().is_none()
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Passes on a server's notification, if the caller has asked for its kind.
    pub(crate) fn pass(&self, mut notification: Notification) {
        let members = &mut notification.params.members;
        match &*notification.method {
            method::PROGRESS => {
                let Some(token) = &self.0.token else { return };
                let (value, mut progress) = (members.read("progress"), self.0.progress.lock());
                if progress.1 && value <= Some(progress.0) {
                    return;
                }
                progress.0 = value.unwrap_or(progress.0);
                members.set(meta::PROGRESS_TOKEN, token.clone());
            }
            method::LOG_MESSAGE if !self.0.log_level.is_some_and(|it| it.admits(members)) => return,
            _ => {}
        }
        self.send(notification);
    }

    /// Tells the caller that its call is still waited for, which keeps some clients waiting.
    pub(crate) fn tick(&self, message: &str) {
        let Some(token) = &self.0.token else { return };
        let mut progress = self.0.progress.lock();
        *progress = (progress.0 + TICK, true);
        let members = (Object::new().with(meta::PROGRESS_TOKEN, token.clone()))
            .with("progress", Json::of(&progress.0))
            .with("message", message);
        self.send(Notification::new(method::PROGRESS, members));
    }

    fn send(&self, notification: Notification) {
        if let Some(sink) = &*self.0.sink.lock() {
            sink(notification);
        }
    }
}

//! Passing a server's notices on, and knowing which lists they have outdated.

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock, Weak};

use lockgate_config::ServerName;
use lockgate_upstream::{Notice, Tenant};
use lockgate_wire::ListKind;
use parking_lot::RwLock;
use tokio::sync::broadcast;

use super::fetch::Entry;
use super::listing::{PARTS, Part, next_id, place};
use super::{News, Server};

/// It stands apart so that connections do not keep their server alive. Its moments are those of
/// [`next_id`].
#[derive(Debug)]
pub(super) struct Notifier {
    name: ServerName,
    pub(super) server: OnceLock<Weak<Server>>,
    /// When each part last changed for a principal, or else for all.
    changed: RwLock<HashMap<Option<Arc<str>>, [u64; PARTS]>>,
    /// When a person last accepted or rejected a definition.
    pub(super) reviewed: AtomicU64,
    /// When the server last came back, or was restarted.
    pub(super) returned: AtomicU64,
    news: broadcast::Sender<News>,
}

impl Notifier {
    pub(super) fn new(name: ServerName, news: broadcast::Sender<News>) -> Self {
        Self {
            name,
            server: OnceLock::new(),
            changed: RwLock::default(),
            reviewed: AtomicU64::default(),
            returned: AtomicU64::default(),
            news,
        }
    }

    /// Outdates the lists that the notice is about, and only then tells the clients. What one
    /// session says of its lists outdates nobody else's.
    pub(super) fn announce(&self, notice: Notice) {
        match &notice {
            Notice::Changed { tenant, list } => {
                let mut changed = self.changed.write();
                changed.entry(tenant.principal.clone()).or_default()[place(Some(*list))] =
                    next_id();
                drop(changed);
                if let Some(server) = self.server.get().and_then(Weak::upgrade) {
                    server.check_stored_soon(*list, tenant);
                }
            }
            Notice::Reconnected { tenant } => {
                if tenant.principal.is_none() {
                    self.returned.store(next_id(), SeqCst);
                }
                self.changed.write().insert(tenant.principal.clone(), [next_id(); PARTS]);
            }
            _ => {}
        }
        self.send(notice);
    }

    pub(super) fn announce_review(&self) {
        self.reviewed.store(next_id(), SeqCst);
        self.outdate_all();
        self.send(Notice::Changed { tenant: Tenant::EVERYONE, list: ListKind::Tools });
    }

    pub(super) fn outdate_all(&self) {
        self.changed.write().insert(None, [next_id(); PARTS]);
    }

    pub(super) fn outdates(&self, part: Part, entry: &Entry) -> bool {
        self.has_changed(part, &entry.asker, entry.began)
    }

    pub(super) fn has_changed(&self, part: Part, tenant: &Tenant, since: u64) -> bool {
        let changed = self.changed.read();
        let is_later = |whose| changed.get(whose).is_some_and(|at| at[place(part)] > since);
        is_later(&None) || is_later(&tenant.principal)
    }

    pub(super) fn send(&self, notice: Notice) {
        self.news.send(News::Notice(Arc::new((self.name.clone(), notice)))).ok();
    }
}

//! What a server says outside its calls, passed on no faster than every client can hear it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use lockgate_core::FromServer;
use lockgate_wire::{ListKind, Message, Notification, meta, method};
use tokio::time::{Instant, sleep_until};

use crate::server::Server;
use crate::{Notice, Tenant};

/// The bytes of one notification. It may be kept until every client has read it.
const MAX_NOTICE: usize = 64 << 10;
const WINDOW: Duration = Duration::from_secs(1);
/// How many notices pass in one window.
const AT_ONCE: usize = 200;
/// Updates of more resources than this, beyond those, are dropped.
const MAX_PUT_OFF: usize = 1000;

#[derive(Default)]
pub(crate) struct Window {
    ends: Option<Instant>,
    passed: usize,
    put_off: HashMap<(Tenant, Topic), Notice>,
}

#[derive(PartialEq, Eq, Hash)]
enum Topic {
    List(ListKind),
    Resource(String),
}

impl Server {
    /// Passes on what a notification that is tied to no call means for `tenant`.
    pub(crate) fn report(self: &Arc<Self>, tenant: &Tenant, notification: Notification) {
        // A copy does not keep whatever else came in the same frame.
        let copy = notification.to_json();
        if copy.text().len() > MAX_NOTICE {
            return;
        }
        let Ok(Message::Notification(mut copy)) = Message::parse(&copy) else { return };
        copy.params.meta.remove(meta::SUBSCRIPTION_ID);
        let tenant = tenant.clone();
        let notice = match &*notification.method {
            name
            @ (method::TOOLS_CHANGED | method::PROMPTS_CHANGED | method::RESOURCES_CHANGED) => {
                for list in ListKind::ALL.into_iter().filter(|list| list.changed() == name) {
                    self.announce_throttled(Notice::Changed { tenant: tenant.clone(), list });
                }
                return;
            }
            method::RESOURCE_UPDATED => {
                let Some(uri) = copy.params.members.read("uri") else { return };
                Notice::ResourceUpdated { tenant, uri, notification: FromServer::new(copy) }
            }
            // These speak of ids that no client knows.
            method::PROGRESS | method::CANCELLED | method::ACKNOWLEDGED => return,
            name if name.starts_with("notifications/tasks") || tenant.is_everyone() => return,
            _ => Notice::Other { tenant, notification: FromServer::new(copy) },
        };
        self.announce_throttled(notice);
    }

    /// Past the limit, changes are told once each as the window ends, and logs are lost.
    fn announce_throttled(self: &Arc<Self>, notice: Notice) {
        let mut window = self.throttle.lock();
        if window.ends.take_if(|ends| *ends <= Instant::now()).is_some() {
            window.passed = 0;
        }
        let ends = *window.ends.get_or_insert(Instant::now() + WINDOW);
        if window.passed < AT_ONCE {
            window.passed += 1;
            drop(window);
            return self.announce(notice);
        }
        let key = match &notice {
            Notice::Changed { tenant, list } => (tenant.clone(), Topic::List(*list)),
            Notice::ResourceUpdated { tenant, uri, .. } if window.put_off.len() < MAX_PUT_OFF => {
                (tenant.clone(), Topic::Resource(uri.clone()))
            }
            _ => return,
        };
        if window.put_off.is_empty() {
            tokio::spawn(self.clone().catch_up(ends));
        }
        window.put_off.insert(key, notice);
    }

    async fn catch_up(self: Arc<Self>, at: Instant) {
        sleep_until(at).await;
        let put_off = std::mem::take(&mut self.throttle.lock().put_off);
        for notice in put_off.into_values() {
            self.announce(notice);
            tokio::task::yield_now().await;
        }
    }
}

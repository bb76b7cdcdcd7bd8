//! Seeing that a running gateway takes a new server up. Its environment may differ from ours.

use std::time::Duration;

use lockgate_admin::api::servers::Server;
use lockgate_config::ServerName;
use serde::Deserialize;
use tokio::time::{sleep, timeout};

use crate::admin::{Admin, Context, NOTHING};
use crate::terminal::warning;

const PATIENCE: Duration = Duration::from_secs(15);
const LOOK: Duration = Duration::from_millis(200);

/// One that answers, as it stood before the files changed.
#[derive(Debug)]
pub(super) struct Gateway {
    admin: Admin,
    before: Loaded,
}

#[derive(Debug, Deserialize)]
struct Loaded {
    loaded: jiff::Timestamp,
    refusal: Option<String>,
}

impl Gateway {
    /// None if none runs, or there is no key for it.
    pub(super) async fn find(context: &Context) -> Option<Self> {
        let admin = context.admin().ok()?;
        let before = timeout(PATIENCE, admin.get("/config")).await.ok()?.ok()?;
        Some(Self { admin, before })
    }

    /// Waits until it has the server, or else gives its reason not to.
    pub(super) async fn refusal(&self, name: &ServerName) -> Option<String> {
        match timeout(PATIENCE, self.follow(name)).await {
            Ok(Ok(refusal)) => return refusal,
            Ok(Err(error)) => warning(format!("cannot ask the gateway: {error:#}")),
            Err(_) => warning(match &self.before.refusal {
                Some(refusal) => format!("the gateway refused its files before this: {refusal}"),
                None => format!("the gateway at {} does not read this config", self.admin.0.url()),
            }),
        }
        None
    }

    async fn follow(&self, name: &ServerName) -> anyhow::Result<Option<String>> {
        loop {
            sleep(LOOK).await;
            let now: Loaded = self.admin.get("/config").await?;
            if now.refusal.is_some() && now.refusal != self.before.refusal {
                return Ok(now.refusal);
            }
            if now.loaded != self.before.loaded {
                let servers: Vec<Server> = self.admin.all("/servers", NOTHING).await?;
                if servers.iter().any(|server| server.name == name.as_str()) {
                    return Ok(None);
                }
            }
        }
    }
}

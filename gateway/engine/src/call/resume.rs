//! Taking up a server's task after the gateway that followed it has stopped.

use std::sync::Arc;
use std::time::Duration;

use lockgate_core::command::End;
use lockgate_core::{Call, CallState, Door};
use lockgate_store::Story;
use lockgate_wire::Json;
use tokio::time::{Instant, sleep};

use super::Fault;
use super::driver::{Driver, Followed, RETRY};
use super::running::{Order, RunningCall};
use crate::Engine;

impl Engine {
    /// Takes up a server's task that the last gateway was following. Nothing is sent again.
    pub(crate) async fn resume_server_task(&self, call: Call) {
        let stored = self.reader().story(call.id.clone()).await.ok().flatten();
        let running = self.0.running.insert(stored.unwrap_or_else(|| Story::of(call)), true);
        let engine = self.clone();
        self.0.drivers.spawn(async move {
            let end = engine.follow_again(&running).await.unwrap_or_else(|why| {
                let note =
                    format!("Its task at the server could not be followed after a restart: {why}");
                let vault = engine.store().vault();
                Some(End::new(&running.story.call, vault, CallState::Unknown, Some(note)))
            });
            if let Some(end) = end {
                engine.finish(&running, end).await;
            }
        });
    }

    async fn follow_again(&self, running: &Arc<RunningCall>) -> Result<Option<End>, Fault> {
        let gone = |what: &str| Fault::Refused(format!("{what} is gone."));
        let Story { call, arguments, server_task, .. } = &running.story;
        let followed = server_task.as_ref().and_then(Json::read);
        let Followed { task, client } = followed.ok_or_else(|| gone("its id"))?;
        let arguments = arguments.as_ref().ok_or_else(|| gone("the record of its arguments"))?;
        let principal = self.identity().find(&call.principal).await?;
        let principal = principal.ok_or_else(|| gone("its caller's key"))?;
        let target = self.recall(call, arguments, None).await?.ok_or_else(|| gone("its server"))?;
        let case =
            target.case(&self.rules(), &principal.subject, call.run.name.clone(), arguments)?;
        let door = Door::of_call(case, call);
        let driver =
            Driver { engine: self.clone(), running: running.clone(), door, target, client };

        // The server may be restarting too, so it is tried for as long as a call may take.
        let session = driver.target.session()?;
        let server = &session.server;
        let give_up =
            Instant::now() + task.ttl.unwrap_or(Duration::MAX).min(server.config.call_timeout);
        loop {
            match server.upstream.follow(&session.asker, &task, &driver.client).await {
                Ok(exchange) => return Ok(driver.follow(exchange).await),
                Err(cause) if Instant::now() >= give_up || !server.upstream.is_down() => {
                    return Err(Fault::Refused(cause.to_string()));
                }
                Err(_) => {}
            }
            tokio::select! {
                () = sleep(RETRY) => {}
                () = self.0.closing.cancelled() => return Ok(None),
                Order::Cancel { by } = running.next_order() => {
                    return Ok(Some(driver.abandoned(None).by(Some(by))));
                }
            }
        }
    }
}

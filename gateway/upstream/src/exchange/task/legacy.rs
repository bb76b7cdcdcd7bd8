//! A task of revision 2025-11-25: `tasks/result` brings its requests and its result.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::OptionFuture;
use lockgate_wire::method;
use lockgate_wire::toward_server::{self, TaskState};

use super::{Follower, expired};
use crate::connection::{InFlight, Waiter};
use crate::exchange::questions::ServerRequests;
use crate::{Event, Kind, Result};

pub(super) async fn follow(
    mut follower: Follower,
    pause: Duration,
    mut waiter: Waiter,
    mut requests: ServerRequests,
) -> Result<Event> {
    let mut polling = follower.poll_after(pause);
    let mut fetching = None;
    let mut has_ended = false;
    loop {
        tokio::select! {
            // If the session ends, the next poll finds out what became of the task.
            inbound = waiter.next() => {
                if let Ok(inbound) = inbound {
                    requests.hear(inbound).await;
                }
            }
            turn = requests.rounds.turn() => requests.take(turn).await?,
            Some(inbound) = OptionFuture::from(fetching.as_mut().map(InFlight::next)) => match inbound {
                Ok(inbound) => match requests.hear(inbound).await {
                    None => {}
                    // The task may have been cancelled, which only a poll tells.
                    Some(Err(_)) if !has_ended => fetching = None,
                    Some(Err(error)) => return Ok(Event::done(requests.conclude(Err(error)))),
                    Some(Ok(result)) => {
                        let result = toward_server::task_result(result)?;
                        return Ok(Event::done(requests.conclude(Ok(result))));
                    }
                },
                Err(error) if error.kind == Kind::Protocol => return Err(error),
                Err(fault) => {
                    fetching = None;
                    follower.tolerate(fault)?;
                }
            },
            polled = &mut polling => {
                let moved = !Arc::ptr_eq(&polled.0.session, &follower.handle.link.session);
                let state = follower.apply_poll(polled).await?;
                if moved {
                    (waiter, requests) = follower.attach();
                    fetching = None;
                }
                match state {
                    None | Some(TaskState::Working) => {}
                    Some(TaskState::Cancelled) => return Ok(Event::Cancelled),
                    Some(TaskState::Ended(_)) if has_ended && follower.task.has_expired() => {
                        return Err(expired());
                    }
                    Some(state) => {
                        has_ended = matches!(state, TaskState::Ended(_));
                        let handle = &follower.handle;
                        fetching.get_or_insert_with(|| {
                            handle.link.session.send(method::TASK_RESULT, handle.params(), &handle.client)
                        });
                    }
                }
                polling = follower.poll_after(follower.task.interval());
            }
        }
    }
}

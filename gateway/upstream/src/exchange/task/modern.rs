//! A task of the Tasks extension: `tasks/get` carries its requests and its result.

use std::collections::HashSet;
use std::time::Duration;

use lockgate_wire::toward_server::{self, TaskState, Violation};
use lockgate_wire::{Object, RpcError, method};
use tokio::time::sleep;

use super::{Follower, SHORTEST_INTERVAL};
use crate::exchange::questions::{Rounds, check_deliverable};
use crate::{Event, Kind, Result};

pub(super) async fn follow(mut follower: Follower, pause: Duration) -> Result<Event> {
    let mut rounds = Rounds::new(&follower.mailbox);
    // A server may go on showing a request for a while after it was answered.
    let mut answered = HashSet::new();
    let mut polling = follower.poll_after(pause);
    loop {
        tokio::select! {
            biased;
            turn = rounds.turn() => {
                let answers = rounds.take(turn).await.into_iter().map(|(answer, ())| answer);
                let responses = match toward_server::input_responses(answers.collect()) {
                    Ok(responses) if responses.is_empty() => continue,
                    Ok(responses) => responses,
                    Err(error) => return Ok(abandon(follower, error).await),
                };
                answered.extend(responses.iter().map(|(key, _)| key.to_owned()));
                update(&mut follower, responses).await?;
                polling = follower.poll_after(SHORTEST_INTERVAL);
            }
            polled = &mut polling => {
                match follower.apply_poll(polled).await? {
                    None => {}
                    Some(TaskState::Working) => rounds.retain(|_, ()| false),
                    Some(TaskState::Cancelled) => return Ok(Event::Cancelled),
                    Some(TaskState::Ended(reply)) => {
                        return Ok(Event::done(reply.ok_or(Violation::Member("result"))?));
                    }
                    Some(TaskState::InputRequired(requests)) => {
                        if let Err(missing) = check_deliverable(&follower.handle.client, &requests) {
                            return Ok(abandon(follower, missing).await);
                        }
                        let shown: HashSet<_> = requests.iter().map(|it| it.key.clone()).collect();
                        answered.retain(|key| shown.contains(key));
                        rounds.retain(|open, ()| shown.contains(&open.key));
                        for request in requests.into_iter().filter(|it| !answered.contains(&it.key)) {
                            rounds.add(request, ());
                        }
                    }
                }
                polling = follower.poll_after(follower.task.interval());
            }
        }
    }
}

/// Repeating this is safe: a server ignores an answer that it already has.
async fn update(follower: &mut Follower, responses: Object) -> Result<()> {
    let mut params = follower.handle.params();
    params.members.set("inputResponses", responses);
    loop {
        match follower.handle.ask(method::UPDATE_TASK, params.clone()).await {
            Err(fault) if fault.kind != Kind::Rpc => follower.tolerate(fault)?,
            outcome => return outcome.map(drop),
        }
        sleep(follower.task.interval()).await;
    }
}

/// Ends a task that waits for an answer which will never come.
async fn abandon(follower: Follower, reason: RpcError) -> Event {
    follower.handle.cancel().await;
    Event::done(Err(reason))
}

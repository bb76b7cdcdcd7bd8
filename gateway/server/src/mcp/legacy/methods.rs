//! What only legacy clients ask, and asking them in return.

use std::sync::Arc;

use futures_util::future::join_all;
use lockgate_engine::{Presence, TaskWait};
use lockgate_wire::{
    InputRequest, InputResponse, Json, LogLevel, Object, Params, Reply, Request, Revision,
    RpcError, TaskStatus, meta, method, toward_client,
};
use serde_json::json;

use super::session::client_of;
use super::{Input, Session};
use crate::mcp::exchange::Exchange;

impl Exchange {
    pub(crate) async fn legacy_method(
        &self,
        session: &Session,
        name: &str,
        params: Params,
    ) -> Reply {
        let Self { engine, caller, .. } = self;
        match name {
            method::PING => return Ok(Object::new()),
            method::INITIALIZE if session.shared_writer.is_some() => {
                let client = client_of(&params)?;
                let revision = client.revision;
                *session.client.lock() = client.into();
                return Ok(toward_client::greeting(revision, engine.greeting(caller).await));
            }
            method::INITIALIZE => {
                return Err(RpcError::invalid_request("`initialize` cannot be part of a batch"));
            }
            method::SET_LOG_LEVEL => {
                let level = LogLevel::parse(params.members.get("level").unwrap_or(&Json::NULL))?;
                Arc::make_mut(&mut session.client.lock()).log_level = Some(level);
            }
            method::SUBSCRIBE => {
                engine.subscribe(caller, &session.interests, &params.required("uri")?).await?
            }
            method::UNSUBSCRIBE => session.interests.remove(&params.required("uri")?),
            _ if self.revision() == Revision::V2025_11_25 => {
                return self.task_method(session, name, &params).await;
            }
            _ => return Err(RpcError::method_not_found(name)),
        }
        session.save().await;
        session.tell_peers(Input::Changed).await;
        Ok(Object::new())
    }

    /// Sends the client requests on this request's stream, and waits for all their answers.
    pub(crate) async fn ask(
        &self,
        session: &Session,
        requests: Vec<InputRequest>,
        task: Option<&str>,
    ) -> Vec<InputResponse> {
        let ask = async |request: InputRequest| {
            let (id, answer) = session.question();
            let params = toward_client::legacy_input_params(&request, id, task);
            let message = Request { id: id.into(), method: request.method.into(), params };
            let mut reply = None;
            if self.writer.stream.send(message.to_json()) {
                let gone = if task.is_some() { Presence::Away } else { Presence::Cancelled };
                tokio::select! {
                    answer = answer => reply = answer.ok(),
                    () = session.ended.cancelled() => {}
                    () = self.outlet.is_now(gone) => {}
                    () = tokio::time::sleep(self.engine.config().waiting.input) => {}
                }
            }
            // A task's questions stay open for a client that comes back.
            if reply.is_none() && task.is_none() {
                reply = Some(Err(RpcError::internal("The client did not answer")));
            }
            Some(InputResponse { key: request.key, reply: reply? })
        };
        join_all(requests.into_iter().map(ask)).await.into_iter().flatten().collect()
    }

    async fn task_method(&self, session: &Session, name: &str, params: &Params) -> Reply {
        let Self { engine, caller, .. } = self;
        let show = |task| toward_client::task(self.revision(), &task);
        match name {
            method::LIST_TASKS => {
                let page = engine.tasks(caller, params.members.read("cursor")).await?;
                let page = page.map(|task| show(task).to_json());
                let result = Object::new().with("tasks", Json::array(&page.items));
                Ok(result.with_some("nextCursor", page.next.as_deref()))
            }
            method::GET_TASK => engine.task(caller, &params.required("taskId")?).await.map(show),
            method::CANCEL_TASK => {
                let id = params.required("taskId")?;
                let cancelled = engine.cancel_task(caller, &id).await?;
                let task = engine.task(caller, &id).await?;
                if !cancelled || !matches!(task.status, TaskStatus::Cancelled) {
                    return Err(RpcError::invalid_params("The task is over already"));
                }
                Ok(show(task))
            }
            method::TASK_RESULT => self.task_result(session, &params.required("taskId")?).await,
            _ => Err(RpcError::method_not_found(name)),
        }
    }

    async fn task_result(&self, session: &Session, id: &str) -> Reply {
        let unfinished = || RpcError::internal("The task is not over; ask for its result again");
        loop {
            let wait = self.engine.await_task(&self.caller, id, &self.outlet).await?;
            match wait.ok_or_else(unfinished)? {
                TaskWait::Ended(reply) => {
                    let mut result = reply?;
                    result.edit("_meta", |it| it.set(meta::RELATED_TASK, json!({ "taskId": id })));
                    return Ok(result);
                }
                TaskWait::Input(requests) => {
                    let responses = self.ask(session, requests, Some(id)).await;
                    if responses.is_empty() {
                        return Err(unfinished());
                    }
                    self.engine.update_task(&self.caller, id, responses).await?;
                }
            }
        }
    }
}

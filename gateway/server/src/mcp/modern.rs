//! The modern revision: each POST stands alone.

use std::future::ready;

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use http::HeaderMap;
use lockgate_engine::{Caller, Interests};
use lockgate_wire::{
    Body, Client, Json, ListKind, Message, Notification, Object, Request, RpcError, headers, meta,
    method, toward_client,
};

use super::exchange::Era;
use super::stream::Stream;
use super::{Accept, Endpoint, Served, accepted, now};
use crate::request::Sender;
use crate::response::{self, Rejection, Result, rpc_response};

const RESOURCE_FILTER: &str = "resourceSubscriptions";
const TASK_FILTER: &str = "taskIds";
const TASK_CHANGED: &str = "notifications/tasks";
/// Each is looked at every second. The acknowledgement leaves out any more, and those are polled.
const MAX_TASKS: usize = 100;

impl Endpoint {
    pub(super) async fn post_modern(
        &self,
        sender: &Sender,
        headers: &HeaderMap,
        body: Body,
        accept: Accept,
    ) -> Result<Served> {
        let mut request = match body {
            Body::Single(Message::Request(request)) => request,
            Body::Single(Message::Notification(_)) => return Ok(accepted()),
            _ => return Err(Rejection::invalid("in this revision a POST holds one request")),
        };
        headers::check(&request, headers)?;
        let client = Client::take_from(&mut request.params.meta)?;
        if request.method == method::LISTEN {
            return Box::pin(self.listen(sender.caller(client), request)).await;
        }
        let (writer, reader) = Stream::open(None, accept, &sender.quota);
        let era = Era::Modern(headers::params_of(headers));
        self.spawn(sender, client.into(), era, request, writer);
        Ok(Box::pin(async move {
            let json = reader.as_json(false).await;
            json.unwrap_or_else(|| response::events(reader.into_events()))
        }))
    }

    /// All that is acknowledged is in force by then, so nothing that follows can be missed.
    async fn listen(&self, mut caller: Caller, request: Request) -> Result<Served> {
        let engine = &self.engine;
        engine.name_run(&mut caller, &request.params.meta).await?;
        let asked = (request.params.members.object("notifications"))
            .ok_or_else(|| RpcError::invalid_params("`notifications` must be an object"))?;
        let task_ids = asked.read::<Vec<String>>(TASK_FILTER).filter(|ids| !ids.is_empty());
        if task_ids.is_some() {
            caller.client.check_accepts_tasks()?;
        }
        let interests = Interests::default();
        let feed = engine.feed(caller.clone(), interests.clone());
        // A server says nothing until it has been reached.
        engine.greeting(&caller).await;

        let mut agreed = Object::new();
        let mut methods = vec![method::RESOURCE_UPDATED];
        for list in [ListKind::Tools, ListKind::Prompts, ListKind::Resources] {
            let filter = format!("{}ListChanged", list.capability());
            if asked.is_true(&filter) {
                agreed.set(filter, Json::TRUE);
                methods.push(list.changed());
            }
        }
        if let Some(uris) = asked.read::<Vec<String>>(RESOURCE_FILTER) {
            let mut subscribed = Vec::new();
            for uri in uris {
                if engine.subscribe(&caller, &interests, &uri).await.is_ok() {
                    subscribed.push(uri);
                }
            }
            agreed.set(RESOURCE_FILTER, Json::of(&subscribed));
        }

        let mut tasks = Vec::new();
        if let Some(ids) = task_ids {
            let mut followed = Vec::new();
            for id in ids.into_iter().take(MAX_TASKS) {
                if !followed.contains(&id)
                    && let Some(changes) = self.task_changes(&caller, &id).await
                {
                    tasks.push(changes);
                    followed.push(id);
                }
            }
            agreed.set(TASK_FILTER, Json::of(&followed));
        }

        let id = request.id.as_json().clone();
        let tag = Object::new().with(meta::SUBSCRIPTION_ID, id.clone());
        let closing = Ok(Object::new().with("_meta", tag));
        let closing = toward_client::reply(caller.client.revision, method::LISTEN, closing);
        let closing = rpc_response(Some(request.id), closing);
        let acknowledgement =
            Notification::new(method::ACKNOWLEDGED, Object::new().with("notifications", agreed));
        let heard = stream::unfold(feed, |mut feed| async { Some((feed.next().await?, feed)) })
            .filter(move |notification| ready(methods.contains(&&*notification.method)));
        let heard = stream::select(heard, stream::select_all(tasks))
            .take_until(engine.until_ended(caller.principal.clone()))
            .take_until(self.stop.clone().cancelled_owned());
        let tagged = stream::iter([acknowledgement]).chain(heard).map(move |mut notification| {
            notification.params.meta.set(meta::SUBSCRIPTION_ID, id.clone());
            notification.to_json()
        });
        let messages = tagged.chain(stream::iter([closing]));
        Ok(now(response::events(messages.map(|message| response::event(None, message)))))
    }

    /// What `tasks/get` would give, each time that it is something new.
    async fn task_changes(
        &self,
        caller: &Caller,
        id: &str,
    ) -> Option<BoxStream<'static, Notification>> {
        let revision = caller.client.revision;
        let mut last = None;
        let changes = self.engine.follow_task(caller, id).await?.filter_map(move |task| {
            let shown = toward_client::task(revision, &task);
            let is_new = last.replace(shown.clone()).is_none_or(|last| last != shown);
            ready(is_new.then(|| Notification::new(TASK_CHANGED, shown)))
        });
        Some(changes.boxed())
    }
}

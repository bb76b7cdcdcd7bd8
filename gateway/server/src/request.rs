//! Reading what every route needs of a request.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use lockgate_config::Limits;
use lockgate_engine::{Caller, Engine, Route, TraceHeaders};
use lockgate_identity::{Entrance, Principal};
use lockgate_wire::{Client, Json, Object, Revision, Shape};

use crate::listener::{Request, RequestBody};
use crate::metadata;
use crate::quota::Quota;
use crate::response::{Rejection, Result};

/// Who a request is from, and what its headers ask of the gateway.
pub(crate) struct Sender {
    pub(crate) principal: Arc<Principal>,
    pub(crate) route: Route,
    pub(crate) quota: Arc<Quota>,
    run: Option<Arc<str>>,
    hold: Option<Duration>,
    pub(crate) idempotency_key: Option<String>,
    pub(crate) trace: Option<TraceHeaders>,
}

impl Sender {
    /// The sender of a request to the route of a server or a tool set, or to one with no name.
    pub(crate) async fn authenticate(
        engine: &Engine,
        request: &Request,
        server: Option<&str>,
    ) -> Result<Self> {
        let headers = request.headers();
        let entrance = server.map_or(Entrance::Agents, Entrance::Server);
        let found = engine.identity().authenticate(headers, request.extensions(), entrance).await;
        let config = engine.config();
        let principal = found.map_err(|error| {
            metadata::rejection(config.oidc.as_ref(), request.uri().path(), &error)
        })?;
        request.body().note_known_sender();
        let quota = request.body().quota(principal.id());
        quota.count_request(Instant::now(), config.limits.rate)?;
        // Only now, since which servers there are is no business of a stranger's.
        let route = match server {
            None => Route::All,
            Some(name) => Route::named(&config, name).ok_or_else(|| {
                Rejection::new(
                    StatusCode::NOT_FOUND,
                    format!("no server is named `{name}`, nor a tool set"),
                )
            })?,
        };
        let seconds = |text: &str| {
            Duration::try_from_secs_f64(text.parse().unwrap_or(f64::NAN))
                .map_err(|_| Rejection::invalid("Lockgate-Hold must be a number of seconds"))
        };
        Ok(Self {
            principal,
            route,
            quota,
            run: single_header(headers, "Lockgate-Run")?.map(Arc::from),
            hold: single_header(headers, "Lockgate-Hold")?.map(seconds).transpose()?,
            idempotency_key: single_header(headers, "Idempotency-Key")?.map(str::to_owned),
            trace: engine.telemetry().trace_in(headers),
        })
    }

    pub(crate) fn caller(&self, client: impl Into<Arc<Client>>) -> Caller {
        Caller {
            principal: self.principal.clone(),
            client: client.into(),
            route: self.route.clone(),
            run: self.run.clone(),
            hold: self.hold,
            can_prompt: false,
            is_previewed: false,
        }
    }

    /// The caller, where its client has said nothing of itself.
    pub(crate) fn plain_caller(&self, revision: Revision) -> Caller {
        self.caller(Client { revision, info: None, capabilities: Object::new(), log_level: None })
    }

    /// The sender's message, which counts against its quota until no part of it is kept.
    pub(crate) async fn message(&self, body: &mut RequestBody, limits: &Limits) -> Result<Bytes> {
        let mut charge = self.quota.charge(limits.bytes_in_flight);
        let mut text = body.read(limits, &mut charge, 0).await?;
        let shape = Shape::of(&text);
        if shape.messages > limits.batch {
            let why = format!("a batch has at most {} messages (limits.batch)", limits.batch);
            return Err(Rejection::invalid(why));
        }
        charge.raise_to(shape.weight)?;
        // The parser would put it on one line in a copy, which the charge would not follow.
        if shape.has_breaks {
            text = Json::parse(text.clone()).map_or(text, Json::into_bytes);
        }
        Ok(charge.attach_to(text))
    }
}

/// A header that stands at most once. An empty one, as an unset variable leaves, counts as none.
pub(crate) fn single_header<'a>(headers: &'a HeaderMap, name: &str) -> Result<Option<&'a str>> {
    let mut values = headers.get_all(name).iter();
    let Some(value) = values.next() else { return Ok(None) };
    match (str::from_utf8(value.as_bytes()), values.next()) {
        (Ok(text), None) => Ok(Some(text.trim()).filter(|text| !text.is_empty())),
        _ => Err(Rejection::invalid(format!("{name} must stand once, in UTF-8"))),
    }
}

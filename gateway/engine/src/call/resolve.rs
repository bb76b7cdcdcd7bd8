//! Resolving and validating: from the name that a client used to the thing that policy judges.

use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use lockgate_core::command::Arrive;
use lockgate_core::{Call, Case, Evaluated, Input, Rules};
use lockgate_policy::{self as policy, Kind, Place, Subject, ToolFacts};
use lockgate_upstream::{Link, Tenant};
use lockgate_wire::{Client, Json, Object, RpcError};

use super::{CallRequest, Fault, messages};
use crate::catalog::{Server, Tool, with_fixed};
use crate::{Caller, Engine};

/// What a call is of.
#[derive(Debug, Clone)]
pub(crate) struct Target {
    kind: Kind,
    /// The server's own name for it, or its URI.
    name: Arc<str>,
    pub(super) tool: Option<Arc<Tool>>,
    /// None for a harness's own tool.
    pub(super) session: Option<Session>,
    /// Where a harness would run it.
    place: Option<Arc<Place>>,
}

/// The session by which a call goes.
#[derive(Debug, Clone)]
pub(super) struct Session {
    pub(super) server: Arc<Server>,
    pub(super) asker: Tenant,
    /// Keeps the session whose list the call was checked against from making room for another.
    _checked: Option<Link>,
}

impl Engine {
    pub(super) async fn resolve(
        &self,
        caller: &Caller,
        request: &CallRequest,
    ) -> Result<Target, Fault> {
        let (server, name) = match request.kind {
            Kind::Tool if request.is_builtin => {
                return Ok(Target::builtin(request.name.clone(), request.place.clone()));
            }
            Kind::Tool => return self.resolve_tool(caller, &request.name).await,
            Kind::Prompt => Box::pin(self.find_prompt(caller, &request.name)).await?,
            Kind::Resource => {
                let (server, uri) = Box::pin(self.find_resource(caller, &request.name)).await?;
                (server, uri.into())
            }
        };
        let session = Some(Session { asker: server.asker_of(caller), server, _checked: None });
        Ok(Target { kind: request.kind, name, tool: None, session, place: None })
    }

    async fn resolve_tool(&self, caller: &Caller, name: &str) -> Result<Target, Fault> {
        let merged = caller.route.is_merged().then_some(name);
        if let Some((server, own)) = self.split_name(&caller.route, name)
            && let Some(found) = self.tool_at(caller, server, own, merged).await?
        {
            return Ok(found);
        }
        if merged.is_some()
            && let Some(server) = Box::pin(self.server_of_app_tool(caller, name)).await?
            && let Some(found) = Box::pin(self.tool_at(caller, server, name, None)).await?
        {
            return Ok(found);
        }
        Err(RpcError::invalid_params(format!("Unknown tool: {name}")).into())
    }

    async fn tool_at(
        &self,
        caller: &Caller,
        server: Arc<Server>,
        own: &str,
        merged: Option<&str>,
    ) -> Result<Option<Target>, Fault> {
        let asker = server.asker_of(caller);
        let real = server.config.real_name(own);
        // Policy is sure to deny it, so nothing is started to learn its definition.
        let is_denied = self.is_closed_to(caller, &server)
            && !self.could_use(caller, &server, Kind::Tool, real, &ToolFacts::default());
        let (name, tool, link) = if is_denied {
            let (name, tool) = Box::pin(server.recall_tool(&asker, own, merged)).await.unzip();
            (name.unwrap_or_else(|| real.into()), tool, None)
        } else {
            let link = server.upstream.connect(&asker).await.map_err(unavailable(&server))?;
            let found =
                server.find_tool(&asker, own, merged).await.map_err(unavailable(&server))?;
            let Some((name, tool)) = found else { return Ok(None) };
            (name, Some(tool), Some(link))
        };
        if !caller.route.offers(server.name(), &name) {
            return Ok(None);
        }
        let session = Some(Session { server, asker, _checked: link });
        Ok(Some(Target { kind: Kind::Tool, name, tool, session, place: None }))
    }

    /// The target of a stored call, with the definition that the call was made under. No server is
    /// asked. None if its server has left the config.
    pub(crate) async fn recall(
        &self,
        call: &Call,
        arguments: &Json,
        place: Option<Arc<Place>>,
    ) -> Result<Option<Target>, lockgate_store::Error> {
        if call.is_builtin() {
            return Ok(Some(Target::builtin(call.tool.clone(), place)));
        }
        let Some(server) = self.catalog().server(&call.server).cloned() else { return Ok(None) };
        let mut tool = None;
        if let Some(digest) = call.definition
            && let Some(pin) = self.reader().pin(&call.server, &call.tool, digest).await?
        {
            let definition = pin.definition.as_object().unwrap_or_default();
            tool = Tool::new(&server.config, &definition, digest, pin.state).ok().map(Arc::new);
        }
        let uri = || arguments.as_object()?.string("uri").map(|uri| (*uri).into());
        let name = if call.kind == Kind::Resource { uri() } else { Some(call.tool.clone()) };
        if server.config.is_personal()
            && let Some(principal) = self.identity().find(&call.principal).await?
        {
            server.meet(&principal);
        }
        let session = Some(Session {
            asker: server.upstream.tenant(&call.principal, &call.run.name),
            server,
            _checked: None,
        });
        Ok(name.map(|name| Target { kind: call.kind, name, tool, session, place: None }))
    }

    /// A stored call with these arguments, under today's rules.
    pub(crate) async fn evaluate(
        &self,
        rules: &Arc<Rules>,
        target: &Target,
        subject: &Arc<Subject>,
        call: &Call,
        arguments: &Json,
    ) -> Result<Evaluated, Fault> {
        let size = arguments.text().len();
        let inputs = (rules.clone(), target.clone(), subject.clone(), arguments.clone());
        let run = call.run.name.clone();
        let evaluate = move || {
            let (rules, target, subject, arguments) = &inputs;
            target.case(rules, subject, run.clone(), arguments).map(Evaluated::new)
        };
        Ok(self.compute(&call.principal, size, evaluate).await??)
    }
}

impl Target {
    pub(crate) fn builtin(name: Arc<str>, place: Option<Arc<Place>>) -> Self {
        Self { kind: Kind::Tool, name, tool: None, session: None, place }
    }

    /// The same target, to be reached in the era of `client`.
    pub(super) fn using(mut self, client: &Client) -> Self {
        self.session = self.session.map(|it| Session { asker: it.asker.using(client), ..it });
        self
    }

    /// The same target as its server offers it now, with that reached. None if it no longer does.
    pub(super) async fn reach(mut self) -> Result<Option<Self>, Fault> {
        let Some(session) = &mut self.session else { return Ok(Some(self)) };
        session._checked = Some(session.link().await.map_err(unavailable(&session.server))?);
        if self.kind == Kind::Tool {
            let Session { server, asker, .. } = session;
            let found = server.find_tool(asker, server.config.offered_name(&self.name), None).await;
            let found = found.map_err(unavailable(server))?;
            let Some((_, tool)) = found.filter(|(name, _)| *name == self.name) else {
                return Ok(None);
            };
            self.tool = Some(tool);
        }
        Ok(Some(self))
    }

    pub(super) fn session(&self) -> Result<&Session, Fault> {
        self.session.as_ref().ok_or_else(|| Fault::Refused(messages::BUILT_IN.into()))
    }

    /// `arguments` with those that the operator fixes, or why `subject` cannot call the tool.
    pub(super) fn with_fixed(&self, subject: &Subject, arguments: &Json) -> Result<Json, String> {
        match &self.session {
            Some(Session { server, .. }) if self.kind == Kind::Tool => {
                with_fixed(&server.config, &self.name, subject, arguments)
            }
            _ => Ok(arguments.clone()),
        }
    }

    /// Whether a stored call's arguments hold what the operator fixes today.
    pub(super) fn is_fixed_as(
        &self,
        rules: &Arc<Rules>,
        subject: &Arc<Subject>,
        call: &Call,
        stored: &Json,
    ) -> bool {
        let Ok(fixed) = self.with_fixed(subject, stored) else { return false };
        // What is stored has been masked, and a mask may cover a fixed value too.
        let masked = || self.case(rules, subject, call.run.name.clone(), &fixed);
        fixed == *stored
            || masked().is_ok_and(|it| it.arguments().canonical() == stored.canonical())
    }

    /// The call of this target with `arguments`.
    pub(crate) fn case(
        &self,
        rules: &Arc<Rules>,
        subject: &Arc<Subject>,
        run: Arc<str>,
        arguments: &Json,
    ) -> Result<Arc<Case>, RpcError> {
        let arguments = match self.kind {
            Kind::Resource => Object::new().with("uri", &*self.name).to_json(),
            _ => arguments.clone(),
        };
        let target =
            policy::Target { kind: self.kind, server: self.server_name(), name: &self.name };
        let tool = self.tool.as_ref().map(|tool| (tool.digest, tool.facts));
        let now = Timestamp::now();
        let input = Input { arguments, place: self.place.clone() };
        let case = Case::new(rules.clone(), subject.clone(), run, target, tool, input, now);
        case.map(Arc::new).map_err(RpcError::invalid_params)
    }

    /// The command that brings a request for this target to the store.
    pub(super) fn arrival(
        &self,
        rules: &Arc<Rules>,
        caller: &Caller,
        request: &CallRequest,
    ) -> Result<Arrive, RpcError> {
        let subject = &caller.principal.subject;
        let fixed = self.with_fixed(subject, &request.arguments);
        let arguments = fixed.as_ref().unwrap_or(&request.arguments);
        let case = self.case(rules, subject, caller.run_name(), arguments)?;
        let barred = self.validate(caller, request, &fixed, &case)?;
        let key = request.idempotency_key.as_deref();
        let mut arrive =
            Arrive::new(Evaluated::new(case), caller.client.clone(), &request.meta, key);
        arrive.can_prompt = caller.can_prompt;
        arrive.barred = barred.or(arrive.barred);
        Ok(arrive)
    }

    /// Why the call is barred, if it is. What policy denies anyway is left for policy to deny, so
    /// that the caller learns nothing of a tool that it may not see.
    pub(super) fn validate(
        &self,
        caller: &Caller,
        request: &CallRequest,
        fixed: &Result<Json, String>,
        case: &Case,
    ) -> Result<Option<String>, RpcError> {
        let check = || {
            if let (Some(tool), Some(headers)) = (&self.tool, &request.mirrored) {
                tool.mirrored.check(&request.arguments, headers)?;
            }
            let arguments = || match (fixed, &self.tool, case.unmasked_value()) {
                (Err(why), ..) => Err(why.clone()),
                (_, Some(tool), Some(parsed)) => tool.check(parsed),
                (Ok(arguments), ..) => self.check(arguments),
            };
            Ok(caller.check_run().and_then(|()| arguments()).err())
        };
        let checked = check();
        if checked == Ok(None) || case.is_usable() { checked } else { Ok(None) }
    }

    /// Says why `arguments` will not do, if they will not.
    pub(crate) fn check(&self, arguments: &Json) -> Result<(), String> {
        match &self.tool {
            Some(tool) => tool.check(&arguments.read().ok_or("The arguments cannot be read.")?),
            None if self.kind == Kind::Resource && climbs(&self.name) => {
                Err("The URI has a `..` segment, so rules could not tell which resource it names."
                    .into())
            }
            None => Ok(()),
        }
    }

    /// Whether a modern server may make a task of this client's call.
    pub(super) fn may_become_task(&self, client: &Client) -> bool {
        let is_bridged = self.session.as_ref().is_some_and(|it| it.server.config.bridge_tasks);
        self.kind == Kind::Tool && (client.accepts_tasks() || client.requests_tasks() || is_bridged)
    }

    /// Whether a legacy server must be asked to.
    pub(super) fn needs_task(&self, asked_for: bool) -> bool {
        match self.tool.as_ref().and_then(|tool| tool.task_support.as_deref()) {
            Some("required") => true,
            Some("optional") => asked_for,
            _ => false,
        }
    }

    fn server_name(&self) -> &str {
        self.session.as_ref().map_or(Call::BUILTIN, |session| session.server.name())
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A URI is an argument, and so stays out of the log.
        let name = if self.kind == Kind::Resource { "(a resource)" } else { &self.name };
        write!(f, "{}/{name}", self.server_name())
    }
}

impl Session {
    pub(super) async fn link(&self) -> Result<Link, lockgate_upstream::Error> {
        self.server.upstream.connect(&self.asker).await
    }
}

fn unavailable<E: fmt::Display>(server: &Server) -> impl FnOnce(E) -> Fault {
    |cause| Fault::Refused(messages::unavailable(server.name(), &cause))
}

/// Whether a URI has a `..` segment, in any spelling that a server might resolve.
fn climbs(uri: &str) -> bool {
    let path = uri.split(['?', '#']).next().unwrap_or(uri).to_ascii_lowercase();
    let path = path
        .replace(['\t', '\r', '\n'], "")
        .replace("%2e", ".")
        .replace("%2f", "/")
        .replace("%5c", "/");
    path.split(['/', '\\']).any(|segment| segment.trim_end() == "..")
}

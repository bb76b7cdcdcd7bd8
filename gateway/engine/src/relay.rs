//! Requests that are passed on without becoming calls: completion, and what the config lets through.

use std::sync::Arc;

use jiff::Timestamp;
use lockgate_core::{Case, Door, Measured};
use lockgate_policy::{Kind, Target, ToolFacts};
use lockgate_upstream::Error;
use lockgate_wire::{Object, Params, Reply, RpcError, method};

use crate::catalog::Server;
use crate::{Caller, Engine};

impl Engine {
    /// Completes an argument of a prompt or a resource template that the caller could use.
    pub async fn complete(&self, caller: &Caller, mut params: Params) -> Reply {
        let misshapen = || RpcError::invalid_params("`ref` must name a prompt or a resource");
        let given = Params::parse(params.members.get("ref"))?;
        let kind = given.members.string("type").ok_or_else(misshapen)?;
        let (server, kind, key, name) = match &*kind {
            "ref/prompt" => {
                let (server, name) = self.find_prompt(caller, &given.required("name")?).await?;
                (server, Kind::Prompt, "name", name)
            }
            "ref/resource" => {
                let uri = given.required("uri")?;
                let (server, uri) = self.find_resource(caller, &uri).await?;
                (server, Kind::Resource, "uri", uri.into())
            }
            _ => return Err(misshapen()),
        };
        if !self.could_use(caller, &server, kind, &name, &ToolFacts::default()) {
            return Err(RpcError::invalid_params(format!("Unknown {kind}: {name}")));
        }
        // Only what was judged goes on, so that no second spelling can name something else.
        let mut judged = given.members;
        judged.retain(|member| member == "type");
        params.members.set("ref", judged.with(key, &*name));
        let door = self.door(caller, &server, kind, &name, method::COMPLETE)?;
        self.relay(&door, &server, caller, method::COMPLETE, params).await
    }

    /// Passes on a method that no revision defines, if exactly one server on the route allows it.
    pub async fn pass_through(&self, caller: &Caller, name: &str, params: Params) -> Reply {
        let catalog = self.catalog();
        // A set offers its tools, and nothing beside them.
        let servers = catalog.on(&caller.route).iter().filter(|_| caller.route.set().is_none());
        let mut allowing = servers.filter(|it| it.config.allow_methods.iter().any(|it| it == name));
        match (allowing.next(), allowing.next()) {
            (Some(server), None) if !method::is_known(name) => {
                let door = self.door(caller, server, Kind::Tool, name, name)?;
                self.relay(&door, server, caller, name, params).await
            }
            _ => Err(RpcError::method_not_found(name)),
        }
    }

    /// The door for a `method` that is no call. The rules that cover the target `name` apply to it.
    pub(crate) fn door(
        &self,
        caller: &Caller,
        server: &Server,
        kind: Kind,
        name: &str,
        method: &str,
    ) -> Result<Door, RpcError> {
        let subject = caller.principal.subject.clone();
        let target = Target { kind, server: server.name(), name };
        let uri = (kind == Kind::Resource).then_some(name);
        let arguments = Object::new().with_some("uri", uri).to_json();
        let now = Timestamp::now();
        let case =
            Case::new(self.rules(), subject, caller.run_name(), target, None, arguments, now);
        Ok(Door::of_request(Arc::new(case.map_err(RpcError::invalid_params)?), method))
    }

    async fn relay(
        &self,
        door: &Door,
        server: &Server,
        caller: &Caller,
        method: &str,
        mut params: Params,
    ) -> Reply {
        crate::call::keep_for_server(&mut params.meta);
        self.check_room(caller, params.size())?;
        let params = self.pass(door, params, Door::request).await?;
        let request = async {
            let link = server.upstream.connect(&server.asker_of(caller)).await?;
            link.request(method, params, &caller.client).await
        };
        match request.await {
            Ok(reply) => self.pass(door, reply, Door::response).await?,
            Err(cause) => self.pass_failure(door, server, cause).await,
        }
    }

    /// The server's own error if it gave one, else why it could not be asked.
    pub(crate) async fn pass_failure(&self, door: &Door, server: &Server, cause: Error) -> Reply {
        let note = format!("{}.", server.unavailable(&cause));
        match cause.reply() {
            Some(reply) => self.pass(door, reply, Door::response).await?,
            None => {
                self.pass(door, note, move |it, note| it.no_response(&note, cause.said())).await?
            }
        }
    }
}

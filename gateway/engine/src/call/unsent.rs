//! A call whose server cannot even say what its tools are. It is recorded all the same.

use std::sync::Arc;

use jiff::Timestamp;
use lockgate_core::command::{Admission, Arrive};
use lockgate_core::{CallId, Case, Evaluated};
use lockgate_policy::{Kind, Target};
use lockgate_wire::{Object, RpcError, code};

use super::{CallRequest, Fault};
use crate::catalog::with_fixed;
use crate::{Caller, Engine};

impl Engine {
    /// Fails with `fault`, unless the request repeats an earlier call, which is then returned.
    pub(super) async fn note_unsent(
        &self,
        caller: &Caller,
        request: &CallRequest,
        fault: Fault,
    ) -> Result<CallId, Fault> {
        let is_outage = match &fault {
            Fault::Refused(_) => true,
            Fault::Request(error) => error.code == code::INTERNAL_ERROR,
            _ => false,
        };
        let named = self.split_name(&caller.route, &request.name);
        let Some((server, name)) = named.filter(|_| is_outage && request.kind != Kind::Resource)
        else {
            return Err(fault);
        };
        let server = server.config.clone();
        let is_tool = request.kind == Kind::Tool;
        let name = if is_tool { server.real_name(name) } else { name }.to_owned();
        if !caller.route.offers(&server.name, &name) {
            return Err(fault);
        }
        let inputs = (self.rules(), caller.clone(), request.clone(), fault.to_string());
        let prepare = move || {
            let (rules, caller, request, why) = inputs.clone();
            let subject = &caller.principal.subject;
            let fixed = with_fixed(&server, &name, subject, &request.arguments).ok();
            let case = Case::new(
                rules,
                subject.clone(),
                caller.run_name(),
                Target { kind: request.kind, server: &server.name, name: &name },
                None,
                fixed.filter(|_| is_tool).unwrap_or(request.arguments),
                Timestamp::now(),
            );
            let evaluated = Evaluated::new(Arc::new(case.map_err(RpcError::invalid_params)?));
            let key = request.idempotency_key.as_deref();
            let arrive = Arrive::new(evaluated, caller.client, &request.meta, key);
            Ok::<_, RpcError>(arrive.unsendable(why))
        };
        let mut arrive = self.compute(caller.principal.id(), request.size(), prepare).await??;
        let own = arrive.id.clone();
        match self.decide(&mut arrive, &Object::new(), || false).await? {
            Some(Admission::Stored(earlier)) if earlier != own => Ok(earlier),
            _ => Err(fault),
        }
    }
}

//! Logging the rules and settings that name what does not exist. A reload can make one so, and so
//! can a server that lists its tools for the first time, or renames one.

use std::collections::HashSet;
use std::sync::Arc;

use lockgate_admin::unmatched_rules;
use lockgate_engine::Engine;
use lockgate_policy::Unmatched;
use lockgate_wire::text::visible;

/// What the log already says, and of which version of the policy.
#[derive(Debug)]
pub(crate) struct Told {
    version: String,
    unmatched: Arc<[Unmatched]>,
    config_faults: HashSet<String>,
}

impl Told {
    /// `serve` has warned of the servers that do not exist.
    pub(crate) fn at_start(engine: &Engine) -> Self {
        let policy = engine.policy();
        let servers = engine.listed_tools().into_keys().map(|server| (server, None));
        Self {
            version: policy.version().to_owned(),
            unmatched: policy.unmatched(servers.collect()),
            config_faults: HashSet::new(),
        }
    }

    /// Logs what is new since the last time. Under another policy, all is.
    pub(crate) async fn catch_up(&mut self, engine: &Engine) {
        let config = engine.config();
        let faults = config.servers.iter().flat_map(|server| engine.config_faults(&server.name));
        let faults: HashSet<_> = faults.collect();
        for fault in faults.difference(&self.config_faults) {
            tracing::warn!("{}", visible(fault));
        }
        self.config_faults = faults;

        let (policy, unmatched) = unmatched_rules(engine).await;
        if Arc::ptr_eq(&unmatched, &self.unmatched) {
            return;
        }
        let told = self.unmatched.iter().filter(|_| policy.version() == self.version);
        let told: HashSet<_> = told.map(|it| it.cause.to_string()).collect();
        for cause in unmatched.iter().map(|it| it.cause.to_string()) {
            if !told.contains(&cause) {
                tracing::warn!("{cause}");
            }
        }
        self.version = policy.version().to_owned();
        self.unmatched = unmatched;
    }
}

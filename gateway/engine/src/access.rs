//! Recording what the config says of who may call what, so that the past can be asked about.

use lockgate_config::{Config, ServerConfig};
use lockgate_store::{Configured, KeyHash, ServerTerms};

use crate::Engine;
use crate::reload::Edition;

impl Engine {
    /// Records whatever is news in an edition's config.
    pub(crate) async fn log_config(&self, edition: &Edition) -> Result<(), lockgate_store::Error> {
        let config = &edition.rules.config;
        let mut principals = edition.identity.configured();
        for certificate in &config.certificates {
            let id = format!("cert:{}", certificate.name);
            if let Some(principal) = principals.iter_mut().find(|it| *it.subject.id == id) {
                principal.credential = Some(KeyHash::of(&certificate.subject));
            }
        }
        let servers = config.servers.iter().map(|it| (it.name.to_string(), terms(it))).collect();
        let configured = Configured { principals, servers, mapping: mapping(config) };
        self.store().recorder.log_config(configured).await
    }
}

fn terms(server: &ServerConfig) -> ServerTerms {
    let hinted = server.tools.iter().filter(|(_, settings)| !settings.hints.is_empty());
    let hints = hinted.map(|(tool, settings)| {
        let hints = settings.hints.iter().map(|(name, hint)| ((*name).to_owned(), *hint));
        (tool.clone(), hints.collect())
    });
    ServerTerms { trust_annotations: server.trust_annotations, hints: hints.collect() }
}

fn mapping(config: &Config) -> Option<Vec<String>> {
    let oidc = config.oidc.as_ref()?;
    let mut lines = Vec::new();
    for it in &oidc.roles {
        lines.push(format!("{} {:?} gives {}", it.claim, it.value, it.roles.join(", ")));
    }
    lines.sort_unstable();
    if !oidc.default_roles.is_empty() {
        lines.push(format!("everybody has {}", oidc.default_roles.join(", ")));
    }
    Some(lines)
}

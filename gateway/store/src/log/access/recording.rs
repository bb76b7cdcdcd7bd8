//! Recording the roles that the config and the identity provider give.

use std::collections::BTreeMap;

use lockgate_audit::{Digest, Event, Record};
use lockgate_config::KeyKind;
use lockgate_policy::Subject;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::tx::Tx;
use crate::{Error, KeyHash, Recorder, Result};

/// The setting that holds the [`Noted`].
const NOTED: &str = "recorded config";

/// What a config says of who may call what.
#[derive(Debug, Clone)]
pub struct Configured {
    /// Its keys, certificates and machines, and the anonymous caller.
    pub principals: Vec<ConfiguredPrincipal>,
    /// Its servers, by name.
    pub servers: BTreeMap<String, ServerTerms>,
    /// Which roles the provider's claims give, a line for each, if there is a provider.
    pub mapping: Option<Vec<String>>,
}

/// A principal of the config.
#[derive(Debug, Clone)]
pub struct ConfiguredPrincipal {
    /// Its id, address and roles.
    pub subject: Subject,
    /// The listener that it opens.
    pub kind: KeyKind,
    /// Stands for a key's secret, or a certificate's subject.
    pub credential: Option<KeyHash>,
}

/// What decides how a policy sees a server's tools.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServerTerms {
    /// Whether its annotations count before anybody has accepted them.
    pub trust_annotations: bool,
    /// The annotations that the operator has set, by tool.
    pub hints: BTreeMap<String, BTreeMap<String, bool>>,
}

/// The config as it was last recorded. The log cannot serve for this: it has nothing of a secret,
/// and its addresses may be erased.
#[derive(Serialize, Deserialize)]
struct Noted {
    principals: BTreeMap<String, NotedPrincipal>,
    servers: BTreeMap<String, ServerTerms>,
    mapping: Option<Digest>,
}

#[derive(Serialize, Deserialize)]
struct NotedPrincipal {
    /// None once it has left the config. Its credential is remembered, in case that comes back.
    terms: Option<Terms>,
    credential: Option<Digest>,
    /// The index of the first record of that credential.
    since: u64,
}

#[derive(Serialize, Deserialize)]
struct Terms {
    kind: KeyKind,
    roles: Vec<String>,
    user: Option<Digest>,
}

impl Recorder {
    /// Records how a config differs from the last one that was recorded.
    pub async fn log_config(&self, config: Configured) -> Result<()> {
        self.write(move |tx| {
            let noted = tx.db.setting(NOTED)?.map(|it| serde_json::from_slice::<Noted>(&it));
            let mut noted = noted.transpose().map_err(|_| Error::Damaged("the recorded config"))?;
            let before = noted.as_mut().map(|it| std::mem::take(&mut it.principals));
            let principals = log_principals(tx, config.principals, before)?;
            let lines = config.mapping.as_ref().map(|lines| lines.join("\n"));
            let mapping = lines.map(|it| tx.vault.fingerprint("mapping", &[it.as_bytes()]));
            let now = Noted { principals, servers: config.servers, mapping };
            log_settings(tx, noted.as_ref(), &now, config.mapping)?;
            let sql = "INSERT INTO settings VALUES (?1, ?2)
                ON CONFLICT (name) DO UPDATE SET value = ?2";
            tx.execute(sql, &[&NOTED, &json!(now).to_string().into_bytes()]).map(drop)
        })
        .await
    }
}

fn log_principals(
    tx: &mut Tx<'_>,
    principals: Vec<ConfiguredPrincipal>,
    before: Option<BTreeMap<String, NotedPrincipal>>,
) -> Result<BTreeMap<String, NotedPrincipal>> {
    let is_first = before.is_none();
    let mut before = before.unwrap_or_default();
    let mut after = BTreeMap::new();
    for principal in principals {
        let id = principal.subject.id.to_string();
        let noted = log_principal(tx, &principal, before.remove(&id), is_first)?;
        after.insert(id, noted);
    }
    for (id, gone) in before {
        if let Some(terms) = &gone.terms {
            tx.log(about(Event::PrincipalRemoved, &id, terms.kind, "config"), None)?;
        }
        after.insert(id, NotedPrincipal { terms: None, ..gone });
    }
    Ok(after)
}

fn log_principal(
    tx: &mut Tx<'_>,
    ConfiguredPrincipal { subject, kind, credential }: &ConfiguredPrincipal,
    before: Option<NotedPrincipal>,
    is_first: bool,
) -> Result<NotedPrincipal> {
    let terms = Terms::of(tx, subject, *kind);
    let credential = credential.map(|it| tx.vault.fingerprint("recorded", &[&it.0.0]));
    let kept = before.as_ref().filter(|it| it.credential == credential);
    let since = kept.map_or(tx.next_index(), |it| it.since);

    let mut record = about(Event::PrincipalSet, &subject.id, *kind, "config").with("since", since);
    let mut is_news = true;
    if let Some(was) = before.as_ref().and_then(|it| it.terms.as_ref()) {
        let mut changed = terms.changed_from(was);
        changed.extend(kept.is_none().then_some("credential"));
        is_news = !changed.is_empty();
        record = record.with("changed", changed).with("had", was.roles.clone());
    } else if is_first {
        record = record.with("first", true);
    }
    if is_news {
        log_set(tx, record, subject)?;
    }
    Ok(NotedPrincipal { terms: Some(terms), credential, since })
}

fn log_settings(
    tx: &mut Tx<'_>,
    before: Option<&Noted>,
    now: &Noted,
    mapping: Option<Vec<String>>,
) -> Result<()> {
    let mut record = Record::of(Event::ConfigRecorded).with("servers", json!(now.servers));
    if let Some(before) = before {
        if before.servers == now.servers && before.mapping == now.mapping {
            return Ok(());
        }
        record = record.with("had", json!(before.servers));
        record = record.with("remapped", before.mapping != now.mapping);
    }
    // A claim's value may be somebody's address.
    tx.log(record, mapping.map(|lines| ("mapping", json!(lines).into())))
}

/// Records a principal of the provider, unless it is as it `was` last recorded.
pub(crate) fn log_seen(
    tx: &mut Tx<'_>,
    subject: &Subject,
    kind: KeyKind,
    was: Option<&Subject>,
) -> Result<()> {
    let mut record = about(Event::PrincipalSet, &subject.id, kind, "provider");
    if let Some(was) = was {
        let was = Terms::of(tx, was, kind);
        let changed = Terms::of(tx, subject, kind).changed_from(&was);
        if changed.is_empty() {
            return Ok(());
        }
        record = record.with("changed", changed).with("had", was.roles);
    }
    log_set(tx, record, subject)
}

/// Records that the provider no longer vouches for a principal.
pub(crate) fn log_removed(tx: &mut Tx<'_>, id: &str, kind: KeyKind) -> Result<()> {
    tx.log(about(Event::PrincipalRemoved, id, kind, "provider"), None)
}

fn log_set(tx: &mut Tx<'_>, record: Record, subject: &Subject) -> Result<()> {
    let user = subject.user.as_deref().map(|user| ("user", user.into()));
    tx.log(record.with("roles", sorted(&subject.roles)), user)
}

fn about(event: Event, id: &str, kind: KeyKind, source: &str) -> Record {
    let record = Record { principal: Some(id.to_owned()), ..Record::of(event) };
    record.with("kind", kind.as_str()).with("source", source)
}

fn sorted(roles: &[String]) -> Vec<String> {
    let mut roles = roles.to_vec();
    roles.sort_unstable();
    roles.dedup();
    roles
}

impl Terms {
    fn of(tx: &Tx<'_>, subject: &Subject, kind: KeyKind) -> Self {
        Self { kind, roles: sorted(&subject.roles), user: tx.vault.person(subject) }
    }

    fn changed_from(&self, was: &Self) -> Vec<&'static str> {
        let differences = [
            ("kind", self.kind != was.kind),
            ("roles", self.roles != was.roles),
            ("user", self.user != was.user),
        ];
        differences.into_iter().filter_map(|(name, differs)| differs.then_some(name)).collect()
    }
}

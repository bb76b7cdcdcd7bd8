//! The config file and its importers.
//!
//! This crate owns `lockgate.toml`: its keys, their defaults and every check on them, so that a
//! [`Config`] is valid by construction. It knows nothing of MCP messages, the store or the network.
//!
//! Loading has three steps: `expand` replaces `${...}`, `file` gives the result a shape, and
//! `check` turns each section into the types exported here.

pub mod connect;

mod audit;
mod auth;
mod check;
mod confidential;
mod config;
mod destination;
mod expand;
mod file;
mod import;
mod key;
mod listener;
mod name;
mod oauth;
mod offline;
mod operations;
mod paths;
mod postgres;
mod server;
mod settings;
mod tls;
mod tool_override;
mod tool_set;

pub use audit::{Audit, PayloadMode, Witness};
pub use auth::{
    AuthServer, Oidc, ProviderClient, Reach, RegisteredClient, RoleMapping, document_url,
    redirect_uri,
};
pub use confidential::is_confidential;
pub use config::{Config, Environment, Limits, Runs, Waiting};
pub use destination::{
    Check, Email, Endpoint, Search, Sink, SinkFormat, SinkTarget, Slack, SlackPosting, SmtpTls,
    Teams, Webhook,
};
pub use file::schema;
pub use import::{
    FirstServer, ImportContext, Listed, NewServer, Question, ServerJson, Starter, listed,
    says_anything, starter,
};
pub use key::{KeyConfig, KeyKind, UnknownKeyKind};
pub use listener::{Addresses, Listener};
pub use lockgate_source::{Diagnostic, Diagnostics, HumanDuration, Source, did_you_mean};
pub use name::{InvalidServerName, ServerName};
pub use oauth::{ClientAuth, ClientCertificate, Grant, OAuth};
pub use offline::{Callers, StoreConfig, key_names, policy_path};
pub use operations::{Shutdown, Tracing};
pub use paths::Trail;
pub use postgres::{Postgres, PostgresTls};
pub use secrecy::{ExposeSecret, SecretString};
pub use server::{
    ClientFeature, Confinement, HttpMode, Sandbox, ServerConfig, ServerRevision, ServerUrl, Share,
    Transport, UserKey,
};
pub use settings::{Changes, Settings};
pub use tls::{CertificateConfig, Tls};
pub use tool_override::{CallerField, Fixed, ToolOverride};
pub use tool_set::ToolSet;

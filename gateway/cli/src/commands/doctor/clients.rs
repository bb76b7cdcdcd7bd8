//! The clients' side of the chain.

use std::fs;
use std::path::Path;

use anyhow::Result;
use http::{Method, StatusCode};
use http_body_util::{BodyExt, Limited};
use lockgate_config::connect::{
    Client, HOOK_FOLDER, HOOK_KEY, KEY_VARIABLE, Places, split_endpoint,
};
use lockgate_config::{ImportContext, Listed};
use serde_json::Value;
use tokio::time::timeout;

use super::gateway::PATIENCE;
use super::report::Report;
use crate::clients::{self, ClientFile};
use crate::private;
use crate::remote::{ADMIN_KEY_VARIABLE, Remote, bearer, variable};

/// What stands between the program and its options in the hook's command.
const HOOK_WORDS: &str = " hook --url ";
const LONGEST_REFUSAL: usize = 4 << 10;

/// One client, and the gateway that it should use.
struct Examination<'a> {
    client: Client,
    files: Vec<ClientFile>,
    listener: Option<&'a str>,
    report: &'a mut Report,
}

pub(super) async fn all(config: &Path, listener: Option<&str>, report: &mut Report) -> Result<()> {
    if variable(ADMIN_KEY_VARIABLE)?.is_some() {
        let text =
            format!("{ADMIN_KEY_VARIABLE} is set, so an agent started from this shell can approve");
        report.warning("clients", text, "Start agents from another.");
    }
    let Ok(places) = Places::of_process() else {
        report.warning("clients", "there is no home folder, so none was looked at", "Set HOME.");
        return Ok(());
    };
    let context = ImportContext::of_process(config)?;
    let served = clients::section(config, "servers");
    let mut has_any = false;
    for client in Client::ALL {
        let mut files = Vec::new();
        for path in places.of(client).map(|it| it.all()).unwrap_or_default() {
            match ClientFile::read(&path, &context) {
                Ok(file) => files.push(file),
                Err(cause) => {
                    report.fault("clients", cause, format!("Correct it: {client} reads this file."))
                }
            }
        }
        has_any |= files.iter().any(|file| !file.servers.is_empty());
        Examination { client, files, listener, report }.run(&served).await;
    }
    if !has_any {
        report.warning(
            "clients",
            "none has a server here",
            "Run `lockgate connect CLIENT --write`.",
        );
    }
    Ok(())
}

impl Examination<'_> {
    async fn run(mut self, served: &toml::Table) {
        let client = self.client;
        let connect = format!("`lockgate connect {client} --write`");
        let mut is_connected = false;
        for file in &self.files {
            let place = file.source.name();
            for server in file.direct() {
                let text = format!("{client} reaches `{}` directly, by {place}", server.edit.name);
                let advice = match server.is_among(served) {
                    true => format!("Run {connect}."),
                    false => {
                        "Have the gateway offer it (`lockgate servers add`), and take it out there."
                            .into()
                    }
                };
                self.report.fault("clients", text, advice);
            }
            for gateway in file.gateways().filter(|gateway| !gateway.is_off) {
                is_connected = true;
                let key =
                    gateway.key().map(str::to_owned).or_else(|| variable(KEY_VARIABLE).ok()?);
                match flaw(gateway, key.as_deref(), self.listener).await {
                    Some(flaw) => self.report.fault(
                        "clients",
                        format!("{client}, by {place}: {flaw}"),
                        format!("Run {connect}."),
                    ),
                    None if key.is_some() => {
                        self.report.ok("clients", format!("{client} uses the gateway, by {place}"))
                    }
                    None => {
                        let text = format!(
                            "{client} has no key in {place}, and {KEY_VARIABLE} is not set here"
                        );
                        self.report.warning(
                            "clients",
                            text,
                            "Set it where the client starts, unless people sign in.",
                        );
                    }
                }
            }
        }
        if is_connected && matches!(client, Client::ClaudeCode | Client::Codex) {
            self.hook().await;
        }
    }

    async fn hook(&mut self) {
        let client = self.client;
        let advice = format!("Put what `lockgate connect {client} --hook` prints in its settings.");
        let Some((program, url)) = self.files.iter().find_map(|file| hook_in(file.source.text()))
        else {
            let text = format!(
                "{client} has none, so its shell and its file tools pass no policy, and can reach the gateway's files"
            );
            return self.report.warning("hook", text, advice);
        };
        let key =
            private::own_folder().ok().and_then(|it| fs::read_to_string(it.join(HOOK_KEY)).ok());
        let refused = match self.listener.zip(key.as_deref()) {
            Some((listener, key)) => refusal(&format!("{listener}/mcp"), key.trim()).await,
            None => None,
        };
        let is_off = |file: &&ClientFile| {
            file.source.text().parse::<Value>().is_ok_and(|it| it["disableAllHooks"] == true)
        };
        let new_key = format!(
            "With no ~/{HOOK_FOLDER}/{HOOK_KEY}, run `lockgate connect {client} --hook` as an admin."
        );
        if let Some(file) = self.files.iter().find(is_off) {
            self.report.fault(
                "hook",
                format!("{} switches it off", file.source.name()),
                "Remove `disableAllHooks`.",
            );
        } else if Path::new(program).is_absolute() && !Path::new(program).is_file() {
            self.report.fault(
                "hook",
                format!("{client} runs {program}, which is not there"),
                advice,
            );
        } else if self.listener.is_some_and(|listener| split_endpoint(url).0 != listener) {
            self.report.fault("hook", format!("that of {client} asks another gateway"), advice);
        } else if let Some(refused) = refused {
            self.report.fault("hook", refused, new_key);
        } else if key.is_some() {
            self.report.ok("hook", format!("{client} has it, with a key"));
        } else {
            let text = format!("that of {client} has no key, so no request vouches for anything");
            self.report.warning("hook", text, new_key);
        }
    }
}

/// What keeps an entry from working. A key is sent only to the gateway that was named to the doctor.
async fn flaw(gateway: &Listed, key: Option<&str>, listener: Option<&str>) -> Option<String> {
    let listener = listener?;
    let (base, server) =
        gateway.url().filter(|url| !url.contains('$')).map_or((listener, None), split_endpoint);
    if base != listener {
        // A URL may hold a secret, so it is not repeated.
        return Some(format!("its URL is not that of {listener}"));
    }
    refusal(&format!("{listener}/mcp/{}", server.unwrap_or_default()), key?).await
}

/// Asks with a method that MCP does not have, which is refused only once the key has passed.
async fn refusal(endpoint: &str, key: &str) -> Option<String> {
    let remote = Remote::new(endpoint, bearer(key).ok()?).ok()?;
    let answer = timeout(PATIENCE, remote.send(Method::PUT, "", None)).await.ok()?.ok()?;
    if ![StatusCode::UNAUTHORIZED, StatusCode::FORBIDDEN, StatusCode::NOT_FOUND]
        .contains(&answer.status())
    {
        return None;
    }
    let body = Limited::new(answer.into_body(), LONGEST_REFUSAL).collect().await;
    let body = body.ok().and_then(|body| serde_json::from_slice::<Value>(&body.to_bytes()).ok());
    let why = body.as_ref().and_then(|body| body["error"]["message"].as_str());
    Some(format!("the gateway refuses it: {}", why.unwrap_or("it does not say why")))
}

/// The program and the URL of the hook that a file of settings runs before tools.
fn hook_in(settings: &str) -> Option<(&str, &str)> {
    let (before, after) = settings.split_once("PreToolUse")?.1.split_once(HOOK_WORDS)?;
    let program = before.trim_end_matches('\'').rsplit(['"', '\'']).next()?;
    Some((program, after.split([' ', '"']).next()?.trim_matches('\'')))
}

//! `lockgate hook`
//!
//! A harness runs the tool when its hook exits with 1, times out, or prints something that it does
//! not understand. So this command ends in one of two ways: with an answer of a known shape and
//! status 0, or with a reason on stderr and status 2.

mod input;
mod servers;
mod transcript;

use std::io::{self, Write};
use std::process;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use http::{HeaderMap, HeaderValue, Method};
use http_body_util::BodyExt;
use lockgate_source::HumanDuration;
use lockgate_wire::Json;
use serde_json::json;
use tokio::io::AsyncReadExt;

use self::input::Input;
use crate::remote::{Remote, agent_headers, stated_listener};
use crate::signals::Signals;
use crate::{block_on, terminal};

/// The status that both harnesses take as a denial, if stderr gives a reason.
const BLOCK: i32 = 2;
/// The gateway stops waiting this much earlier, so that its own words reach the model.
const MARGIN: Duration = Duration::from_secs(3);

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Deny after this long, in seconds or as `5m`. Keep it below the harness's own timeout
    #[arg(long, value_name = "TIME", default_value = "55", value_parser = timeout)]
    timeout: Duration,
    // It never comes from a config, which the agent may have written in the working folder.
    /// The agents' listener [default: LOCKGATE_URL]
    #[arg(long)]
    url: Option<String>,
}

impl Args {
    pub(crate) fn run(self) -> ! {
        std::panic::set_hook(Box::new(|_| block("it failed unexpectedly")));
        let answer = block_on(async {
            let asking = tokio::time::timeout(self.timeout, self.ask());
            let answer =
                Signals::catch()?.unless_received(asking).await.context("it was interrupted")?;
            answer
                .ok()
                .with_context(|| format!("no answer came in {}", HumanDuration(self.timeout)))?
        });
        match print(&answer.unwrap_or_else(|error| denial(&format!("{error:#}")))) {
            Ok(()) => process::exit(0),
            Err(error) => block(&format!("its answer could not be written: {error}")),
        }
    }

    async fn ask(&self) -> Result<Json> {
        let mut input = Vec::new();
        tokio::io::stdin().read_to_end(&mut input).await.context("cannot read the hook's input")?;
        let mut gateway = Remote::new(&stated_listener(self.url.as_deref())?, agent_headers()?)?;
        let read = match serde_json::from_slice(&input) {
            // The gateway denies what is not JSON, and says why.
            Err(error) if !error.is_data() => Input::default(),
            read => read.context("its input is not that of a hook")?,
        };
        let listener = gateway.url().to_owned();
        gateway
            .headers
            .extend(tokio::task::spawn_blocking(move || findings(&read, &listener)).await??);
        let hold = self.timeout.saturating_sub(MARGIN).max(self.timeout / 2);
        gateway.headers.insert("lockgate-hold", hold.as_secs().into());

        let answer = gateway.send(Method::POST, "/hooks/pre-tool-use", Some(input.into())).await?;
        let (status, url) = (answer.status(), gateway.url());
        ensure!(status == 200, "{url} answered {status}; is it the gateway's listener for agents?");
        let answer = Json::parse(answer.into_body().collect().await?.to_bytes());
        answer.ok().filter(is_verdict).with_context(|| format!("{url} did not answer as a gateway"))
    }
}

/// What the gateway cannot see for itself, since it is in the harness's files.
fn findings(input: &Input, listener: &str) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    if servers::is_the_gateways(input, listener) {
        headers.insert("lockgate-own-tool", HeaderValue::from_static("true"));
    }
    let ancestors = transcript::ancestors(input)?;
    if !ancestors.is_empty() {
        let names = ancestors.join(",").parse().context("the transcript names no conversation")?;
        headers.insert("lockgate-forked-from", names);
    }
    Ok(headers)
}

/// Answers a command line that does not parse.
pub(crate) fn refuse_usage(error: &clap::Error) -> ! {
    let text = error.to_string();
    let cause = text.lines().next().unwrap_or_default().trim_start_matches("error: ");
    block(&format!("{cause}; see `lockgate hook --help`"))
}

fn block(cause: &str) -> ! {
    let _ = print(&denial(cause));
    terminal::note(reason(cause));
    process::exit(BLOCK)
}

fn print(answer: &Json) -> io::Result<()> {
    writeln!(io::stdout(), "{answer}").and_then(|()| io::stdout().flush())
}

fn denial(cause: &str) -> Json {
    Json::from(json!({ "hookSpecificOutput": {
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": reason(cause),
    }}))
}

fn reason(cause: &str) -> String {
    format!("Lockgate's hook could not get a decision, so the call is denied: {cause}")
}

/// Whether this is a pass, a denial with a reason, or a pass with edited input.
fn is_verdict(answer: &Json) -> bool {
    let Some(mut answer) = answer.as_object() else { return false };
    let Some(output) = answer.remove("hookSpecificOutput") else { return answer.is_empty() };
    let output = output.as_object().unwrap_or_default();
    answer.is_empty()
        && match output.string("permissionDecision").as_deref() {
            Some("deny") => {
                output.string("permissionDecisionReason").is_some_and(|it| !it.trim().is_empty())
            }
            Some("allow") | None => output.object("updatedInput").is_some(),
            _ => false,
        }
}

fn timeout(text: &str) -> Result<Duration, &'static str> {
    let is_bare = text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let HumanDuration(timeout) = if is_bare { format!("{text}s").parse() } else { text.parse() }?;
    if timeout.is_zero() { Err("it must be more than zero") } else { Ok(timeout) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_both_harnesses_read_alike_is_a_verdict() {
        let output = |members| format!(r#"{{"hookSpecificOutput":{{{members}}}}}"#);
        let edit = output(r#""permissionDecision":"allow","updatedInput":{}"#);
        for answer in ["{}".to_owned(), denial("why").to_string(), edit] {
            assert!(is_verdict(&Json::parse(answer.clone()).unwrap()), "{answer}");
        }
        let unclear = ["deny", "allow", "ask"].map(|it| format!(r#""permissionDecision":"{it}""#));
        let others = ["[]", "null", r#"{"ok":true}"#].map(str::to_owned);
        for answer in unclear.iter().map(|members| output(members)).chain(others) {
            assert!(!is_verdict(&Json::parse(answer.clone()).unwrap()), "{answer}");
        }
    }
}

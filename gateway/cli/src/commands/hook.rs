//! `lockgate hook`
//!
//! A harness goes on when its hook exits with 1, times out, or prints something that it does not
//! understand. So this command ends in one of two ways: with an answer of a known shape and status
//! 0, or with a reason on stderr and status 2.

mod author;
mod event;
mod exit_code;
mod input;
mod paths;
mod servers;
mod transcript;

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, process};

use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use http_body_util::BodyExt;
use lockgate_source::HumanDuration;
use lockgate_wire::{Json, Object};
use serde_json::Value;
use tokio::io::AsyncReadExt;

use self::event::Event;
use self::input::Input;
use crate::remote::{Remote, stated_listener};
use crate::signals::Signals;
use crate::{block_on_this_thread, terminal};

/// The status that both harnesses take as a denial, if stderr gives a reason.
const BLOCK: i32 = 2;
/// The gateway stops waiting this much earlier, so that its own words reach the model.
const MARGIN: Duration = Duration::from_secs(3);
/// The limit where no approver is waited for, and the person is kept waiting.
const BRIEF: Duration = Duration::from_secs(5);
const HARNESS: HeaderName = HeaderName::from_static("lockgate-harness");

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Give up after this long, in seconds or as `5m`. Keep it below the harness's own timeout
    #[arg(long, value_name = "TIME", default_value = "55", value_parser = timeout)]
    timeout: Duration,
    // It never comes from a config, which the agent may have written in the working folder.
    /// The agents' listener [default: LOCKGATE_URL]
    #[arg(long)]
    url: Option<String>,
    /// A file with a key of the role `harness`, on whose word requests and results are believed
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
}

impl Args {
    pub(crate) fn run(self) -> ! {
        let mut event = Event::default();
        fail_on_panic(&event);
        let answer = block_on_this_thread(async {
            let asking = within(self.timeout, async {
                let input = read_input().await?;
                event = Event::of(&input);
                fail_on_panic(&event);
                match event {
                    Event::Prompt => within(BRIEF, self.ask(&event, input)).await,
                    _ => self.ask(&event, input).await,
                }
            });
            Signals::catch()?.unless_received(asking).await.context("it was interrupted")?
        });
        match print(&answer.unwrap_or_else(|error| event.failure(&format!("{error:#}")))) {
            Ok(()) => process::exit(0),
            Err(error) => fail(&event, &format!("its answer could not be written: {error}")),
        }
    }

    async fn ask(&self, event: &Event, input: Bytes) -> Result<Json> {
        let mut gateway = Remote::agent(&stated_listener(self.url.as_deref())?)?;
        let read = match serde_json::from_slice(&input) {
            // The gateway denies what is not JSON, and says why.
            Err(error) if !error.is_data() => Input::default(),
            read => read.context("its input is not that of a hook")?,
        };
        let listener = gateway.url().to_owned();
        let findings = match event {
            Event::Prompt => tokio::task::spawn_blocking(move || about_prompt(&read)).await??,
            Event::Call => {
                tokio::task::spawn_blocking(move || about_call(&read, &listener)).await??
            }
            // The gateway has screened it on its way to the harness.
            Event::Result(_) if servers::is_the_gateways(&read, &listener) => {
                return Ok(Object::new().to_json());
            }
            Event::Result(_) => tokio::task::spawn_blocking(move || about_result(&read)).await?,
        };
        gateway.headers.extend(findings);
        gateway.headers.extend(self.harness_key(event)?.map(|key| (HARNESS, key)));
        let hold = self.timeout.saturating_sub(MARGIN).max(self.timeout / 2);
        gateway.headers.insert("lockgate-hold", hold.as_secs().into());

        let input = match event {
            Event::Call => tokio::task::spawn_blocking(|| paths::added_to(input)).await?,
            _ => input,
        };
        let answer = post(&gateway, event.route(), input).await?;
        let answer = Json::parse(answer).ok().filter(|answer| event.is_answer(answer));
        answer.with_context(|| format!("{} did not answer as a gateway", gateway.url()))
    }

    /// It goes beside the agent's own key, so that the hook's calls and the MCP calls have one run.
    fn harness_key(&self, event: &Event) -> Result<Option<HeaderValue>> {
        let Some(file) = &self.key_file else { return Ok(None) };
        match event {
            _ if author::is_started_by_a_model() => Ok(None),
            Event::Prompt => read_key(file).map(Some),
            Event::Call => Ok(None),
            // A result must be screened, believed or not. The person was told at the prompt.
            Event::Result(_) => Ok(read_key(file).ok()),
        }
    }
}

fn read_key(file: &Path) -> Result<HeaderValue> {
    let read = || {
        let text = fs::read_to_string(file)?;
        anyhow::Ok(HeaderValue::from_str(text.trim_start_matches('\u{feff}').trim())?)
    };
    let mut key = read().with_context(|| {
        format!("{} holds no key; `lockgate connect CLIENT --hook` makes it", file.display())
    })?;
    key.set_sensitive(true);
    Ok(key)
}

/// What the gateway cannot see for itself, since it is in the harness's files.
fn about_call(input: &Input, listener: &str) -> Result<HeaderMap> {
    author::note_scheduling(input)?;
    let mut headers = forked_from(&transcript::ancestors(input)?)?;
    if servers::is_the_gateways(input, listener) {
        headers.insert("lockgate-own-tool", HeaderValue::from_static("true"));
    }
    Ok(headers)
}

fn about_result(input: &Input) -> HeaderMap {
    let code = exit_code::of(input).map(HeaderValue::from);
    code.map(|code| (HeaderName::from_static("lockgate-exit-code"), code)).into_iter().collect()
}

fn about_prompt(input: &Input) -> Result<HeaderMap> {
    let ancestors = transcript::ancestors_so_far(input)?;
    let mut headers = forked_from(&ancestors)?;
    if !author::is_the_person(input, &ancestors) {
        headers.insert("lockgate-nested", HeaderValue::from_static("true"));
    }
    Ok(headers)
}

fn forked_from(ancestors: &[String]) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    if !ancestors.is_empty() {
        let names = ancestors.join(",").parse().context("the transcript names no conversation")?;
        headers.insert("lockgate-forked-from", names);
    }
    Ok(headers)
}

async fn post(gateway: &Remote, route: &str, input: Bytes) -> Result<Bytes> {
    let answer = gateway.send(Method::POST, route, Some(input)).await?;
    let (status, url) = (answer.status(), gateway.url());
    let body = answer.into_body().collect().await?.to_bytes();
    if status == 200 {
        return Ok(body);
    }
    let refusal: Value = serde_json::from_slice(&body).unwrap_or_default();
    match refusal["error"]["message"].as_str() {
        Some(cause) => bail!("{url} answered {status}: {cause}"),
        None => bail!("{url} answered {status}; is it the gateway's listener for agents?"),
    }
}

async fn read_input() -> Result<Bytes> {
    let mut input = Vec::new();
    tokio::io::stdin().read_to_end(&mut input).await.context("cannot read the hook's input")?;
    Ok(input.into())
}

async fn within<T>(limit: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
    let outcome = tokio::time::timeout(limit, work).await;
    outcome.map_err(|_| anyhow!("no answer came in {}", HumanDuration(limit)))?
}

/// Answers a command line that does not parse.
pub(crate) fn refuse_usage(error: &clap::Error) -> ! {
    let text = error.to_string();
    let cause = text.lines().next().unwrap_or_default().trim_start_matches("error: ");
    let mut input = Bytes::new();
    if !io::stdin().is_terminal() {
        input = block_on_this_thread(within(BRIEF, read_input())).unwrap_or_default();
    }
    fail(&Event::of(&input), &format!("{cause}; see `lockgate hook --help`"))
}

fn fail_on_panic(event: &Event) {
    let event = event.clone();
    std::panic::set_hook(Box::new(move |_| fail(&event, "it failed unexpectedly")));
}

fn fail(event: &Event, cause: &str) -> ! {
    let is_written = print(&event.failure(cause)).is_ok();
    terminal::note(event.reason(cause));
    process::exit(match event {
        // Blocking it would lock the person out of their harness.
        Event::Prompt => 0,
        // Only the answer itself can take a result from Claude Code's model.
        Event::Result(_) if is_written => 0,
        Event::Call | Event::Result(_) => BLOCK,
    })
}

fn print(answer: &Json) -> io::Result<()> {
    writeln!(io::stdout(), "{answer}").and_then(|()| io::stdout().flush())
}

fn timeout(text: &str) -> Result<Duration, &'static str> {
    let is_bare = text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let HumanDuration(timeout) = if is_bare { format!("{text}s").parse() } else { text.parse() }?;
    if timeout.is_zero() { Err("it must be more than zero") } else { Ok(timeout) }
}

//! A client of the admin API.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use bytes::Bytes;
use http::Method;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use lockgate_admin::Problem;
use lockgate_admin::api::{PREFIX, Page};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::remote::{ADMIN_KEY_VARIABLE, Remote};
use crate::terminal;

/// Long enough to replay a large log.
const PATIENCE: Duration = Duration::from_mins(10);
/// The body of a request that takes nothing, and the filter that keeps everything.
pub(crate) const NOTHING: &Nothing = &Nothing {};

#[derive(Debug, Serialize)]
pub(crate) struct Nothing {}

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    /// The admin listener [default: LOCKGATE_ADMIN_URL, or else the config's]
    #[arg(long, global = true, display_order = 101)]
    url: Option<String>,
    /// Print JSON
    #[arg(long, global = true, display_order = 102)]
    json: bool,
}

/// What a command is told besides its own arguments.
#[derive(Debug)]
pub(crate) struct Context {
    pub(crate) config: PathBuf,
    pub(crate) json: bool,
    url: Option<String>,
}

#[derive(Debug)]
pub(crate) struct Admin(pub(crate) Remote);

impl Options {
    pub(crate) fn with(self, config: &Path) -> Context {
        Context { config: config.to_owned(), json: self.json, url: self.url }
    }
}

impl Context {
    pub(crate) fn admin(&self) -> Result<Admin> {
        Remote::admin(self.url.as_deref(), &self.config).map(Admin)
    }

    /// Prints `value` as JSON if that was asked for, and else as `plainly` does.
    pub(crate) fn print<T: Serialize>(&self, value: &T, plainly: impl FnOnce(&T)) -> Result<()> {
        if self.json {
            return terminal::json(value);
        }
        plainly(value);
        Ok(())
    }

    /// Prints a whole list: as its only page, as a table, or as the sentence `if_empty`.
    pub(crate) fn list<T: Serialize + terminal::Row>(
        &self,
        items: Vec<T>,
        if_empty: &str,
    ) -> Result<()> {
        self.print(&Page::from_iter(items), |page| match page.items.as_slice() {
            [] => terminal::say(if_empty),
            items => terminal::table(items),
        })
    }
}

impl Admin {
    pub(crate) async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.read(self.open(Method::GET, path, None).await?).await
    }

    pub(crate) async fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &impl Serialize,
    ) -> Result<T> {
        let body = serde_json::to_vec(body)?.into();
        self.read(self.open(Method::POST, path, Some(body)).await?).await
    }

    /// Every item of a list that passes `filter`.
    pub(crate) async fn all<T: DeserializeOwned>(
        &self,
        path: &str,
        filter: &impl Serialize,
    ) -> Result<Vec<T>> {
        self.first(usize::MAX, path, filter).await
    }

    /// Follows a list's pages until it has `limit` items.
    pub(crate) async fn first<T: DeserializeOwned>(
        &self,
        limit: usize,
        path: &str,
        filter: &impl Serialize,
    ) -> Result<Vec<T>> {
        let (filter, mut cursor, mut items) = (serde_urlencoded::to_string(filter)?, None, vec![]);
        while items.len() < limit {
            let after = cursor.map(|it: String| format!("&cursor={}", segment(&it)));
            let (wanted, after) = (limit - items.len(), after.unwrap_or_default());
            let page: Page<T> = self.get(&format!("{path}?limit={wanted}{after}&{filter}")).await?;
            items.extend(page.items);
            cursor = page.next;
            if cursor.is_none() {
                break;
            }
        }
        items.truncate(limit);
        Ok(items)
    }

    /// The body of an answer that is a success. Any other is an error, a [`Problem`] if it is ours.
    pub(crate) async fn open(
        &self,
        method: Method,
        path: &str,
        body: Option<Bytes>,
    ) -> Result<Incoming> {
        let (path, url) = (format!("{PREFIX}{path}"), self.0.url());
        let answer = tokio::time::timeout(PATIENCE, self.0.send(method, &path, body)).await;
        let answer = answer.with_context(|| format!("the gateway at {url} does not answer"))??;
        let status = answer.status();
        if status.is_success() {
            return Ok(answer.into_body());
        }
        let Ok(mut problem) = self.read::<Problem>(answer.into_body()).await else {
            bail!("{url} answered {status}; check that it is the gateway's admin listener");
        };
        if status == http::StatusCode::UNAUTHORIZED {
            problem.detail += &format!("; check {ADMIN_KEY_VARIABLE}");
        }
        Err(problem.into())
    }

    async fn read<T: DeserializeOwned>(&self, body: Incoming) -> Result<T> {
        let bytes = body.collect().await.context("the gateway's answer was cut short")?.to_bytes();
        serde_json::from_slice(&bytes)
            .with_context(|| format!("{} did not answer as this release's admin API", self.0.url()))
    }
}

/// What a person typed, as one segment of a path.
pub(crate) fn segment(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, NON_ALPHANUMERIC)
}

/// Reads an option's value as the API reads that word, so that both know the same words.
pub(crate) fn word<T: DeserializeOwned>(text: &str) -> Result<T, serde::de::value::Error> {
    T::deserialize(serde::de::value::StrDeserializer::new(text))
}

/// Reads an option's value as a JSON object, digit for digit.
pub(crate) fn json_object(text: &str) -> Result<lockgate_wire::Json> {
    let json = lockgate_wire::Json::parse(text.to_owned()).ok().filter(|json| json.is_object());
    let json = json.context(r#"give a JSON object, such as '{"cents": 900}'"#)?;
    json.check_unambiguous()?;
    Ok(json)
}

//! Webhooks, Slack, Teams, sinks, checks and the endpoint of search.

use std::{collections::HashMap, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};
use http::{HeaderMap, header::AUTHORIZATION, uri::Authority};
use secrecy::SecretSlice;
use url::Url;

use super::{Reader, remote};
use crate::{
    Check, Endpoint, KeyKind, Search, ServerUrl, Sink, SinkTarget, Slack, SlackPosting, Teams,
    Webhook,
    file::{self, At, File},
};

const SLACK_API: &str = "https://slack.com/api/";
const CHECK_TIMEOUT: Duration = Duration::from_secs(5);
const SEARCH_TIMEOUT: Duration = Duration::from_secs(2);
const SYSLOG_PORT: u16 = 6514;
/// The least that Standard Webhooks allows.
const WEBHOOK_KEY_BYTES: usize = 24;

pub(super) fn webhook(reader: &mut Reader<'_>, file: &file::Webhook) -> Option<Webhook> {
    let key = reader.parse(&file.secret, webhook_key);
    let endpoint =
        remote::endpoint(reader, &file.url, file.headers.as_ref(), file.ca_file.as_ref());
    Some(Webhook { endpoint: endpoint?, key: key? })
}

pub(super) fn check(
    reader: &mut Reader<'_>,
    name: &At<String>,
    file: &file::Check,
) -> Option<Check> {
    // It becomes a part of labels, and of masks within JSON strings.
    if name.is_empty() || !name.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it)) {
        reader.fault(name.span(), "a check's name is letters, digits, `_` and `-`");
    }
    let timeout = reader.timeout(file.timeout.as_ref(), CHECK_TIMEOUT);
    let endpoint =
        remote::endpoint(reader, &file.url, file.headers.as_ref(), file.ca_file.as_ref());
    Some(Check { endpoint: endpoint?, timeout })
}

pub(super) fn search(reader: &mut Reader<'_>, file: &file::Search) -> Option<Search> {
    let model = reader.parse(&file.model, word);
    let timeout = reader.timeout(file.timeout.as_ref(), SEARCH_TIMEOUT);
    let url = &file.embeddings_url;
    let endpoint = remote::endpoint(reader, url, file.headers.as_ref(), file.ca_file.as_ref());
    Some(Search { endpoint: endpoint?, model: model?, timeout })
}

pub(super) fn slack(reader: &mut Reader<'_>, file: &File) -> Option<Slack> {
    let slack = file.slack.as_ref()?;
    let signing_secret = slack.signing_secret.as_ref().and_then(|it| reader.parse(it, word));
    if let (None, Some((user, _))) = (&slack.signing_secret, slack.users.first()) {
        reader.missing(user.span(), "`users` can vote only if `[slack]` has a `signing_secret`");
    }
    Some(Slack {
        signing_secret: signing_secret.map(Into::into),
        users: slack_users(reader, slack, file),
        posting: slack_posting(reader, slack)?,
    })
}

pub(super) fn teams(reader: &mut Reader<'_>, file: &file::Teams) -> Option<Teams> {
    let audience = file.audience.as_ref().map(|list| audience(reader, list)).unwrap_or_default();
    let endpoint = remote::endpoint(reader, &file.url, None, file.ca_file.as_ref())?;
    Some(Teams { endpoint, audience })
}

pub(super) fn sink(reader: &mut Reader<'_>, name: &At<String>, file: &file::Sink) -> Option<Sink> {
    if let (None, Some(headers)) = (&file.url, &file.headers) {
        reader.fault(headers.span(), "`headers` applies only to a sink with a `url`; remove it");
    }
    if let (Some(_), Some(ca_file)) = (&file.file, &file.ca_file) {
        reader.fault(ca_file.span(), "`ca_file` does not apply to a `file`; remove it");
    }
    let ca_file = file.ca_file.as_ref();
    let target = match (&file.file, &file.syslog, &file.url) {
        (Some(path), None, None) => SinkTarget::File(reader.output_path(path)),
        (None, Some(address), None) => {
            let ca_file = ca_file.and_then(|path| reader.trusted_path(path));
            let (host, port) = reader.parse(address, |it| host_and_port(it, SYSLOG_PORT))?;
            SinkTarget::Syslog { host, port, ca_file }
        }
        (None, None, Some(url)) => {
            SinkTarget::Http(remote::endpoint(reader, url, file.headers.as_ref(), ca_file)?)
        }
        _ => {
            reader.missing(name.span(), "a sink has exactly one of `file`, `syslog` and `url`");
            return None;
        }
    };
    let backfill = file.backfill.unwrap_or(true);
    Some(Sink { target, format: file.format.unwrap_or_default(), backfill })
}

fn slack_posting(reader: &mut Reader<'_>, file: &At<file::Slack>) -> Option<SlackPosting> {
    let needs_bot = file.channel.is_some() || !file.channels.is_empty() || file.direct;
    match (&file.bot_token, needs_bot, &file.api_url, &file.webhook_url) {
        (Some(token), true, api_url, None) => {
            let bearer = |token: &str| remote::header_value(&format!("Bearer {}", word(token)?));
            let bearer = reader.parse(token, bearer);
            let channel = file.channel.as_ref().and_then(|channel| reader.parse(channel, word));
            let channels = file.channels.iter().filter_map(|(channel, list)| {
                Some((reader.parse(channel, word)?, audience(reader, list)))
            });
            let channels = channels.collect();
            let url = match api_url {
                Some(url) => reader.parse(url, api_base)?,
                None => api_base(SLACK_API).ok()?,
            };
            let headers = HeaderMap::from_iter([(AUTHORIZATION, bearer?)]);
            let api = Endpoint { url: ServerUrl(url), headers, ca_file: None };
            Some(SlackPosting::Bot { api, channel, channels, direct: file.direct })
        }
        (None, false, None, Some(url)) => {
            remote::endpoint(reader, url, None, None).map(SlackPosting::Incoming)
        }
        _ => {
            let cause = "`[slack]` has either a `bot_token` and a `channel`, `channels` or `direct`, \
                         or else a `webhook_url`";
            reader.missing(file.span(), cause);
            None
        }
    }
}

/// Whose calls a channel gets.
fn audience(reader: &mut Reader<'_>, list: &At<Vec<At<String>>>) -> Vec<String> {
    if list.is_empty() {
        reader.fault(list.span(), "the list is empty, so no call would go there; add an entry");
    }
    reader.parse_each(list, |text| match text.split_once(':') {
        Some(("role" | "key" | "user" | "rule", name))
            if !name.is_empty() && name.trim() == name =>
        {
            Ok(text.to_owned())
        }
        _ => Err("this names nobody; write role:NAME, user:NAME, key:NAME or rule:NAME"),
    })
}

fn slack_users(
    reader: &mut Reader<'_>,
    slack: &file::Slack,
    file: &File,
) -> HashMap<String, String> {
    let person = |name: &str| match file.keys.iter().find(|(key, _)| key.as_str() == name) {
        Some((_, key)) if key.kind == KeyKind::Agent => {
            Err(format!("`{name}` is an agent's key, which cannot vote; name a person's"))
        }
        _ => Ok(name.to_owned()),
    };
    let users = slack.users.iter();
    users.filter_map(|(id, key)| reader.parse(id, user_id).zip(reader.parse(key, person))).collect()
}

/// Names in Slack can be changed by their bearers, so only ids will do.
fn user_id(text: &str) -> Result<String, &'static str> {
    let is_id = text.starts_with(['U', 'W'])
        && text.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit());
    is_id.then(|| text.to_owned()).ok_or(
        "this is not a Slack user id, such as `U012AB3CD`; copy the member ID from their profile",
    )
}

fn api_base(text: &str) -> Result<Url, String> {
    remote::http_url(&format!("{}/", text.trim_end_matches('/')))
}

fn word(text: &str) -> Result<String, &'static str> {
    if text.is_empty() || text.contains(char::is_whitespace) {
        return Err("this cannot be empty or hold a space");
    }
    Ok(text.to_owned())
}

fn webhook_key(text: &str) -> Result<SecretSlice<u8>, String> {
    let encoded = text.strip_prefix("whsec_").unwrap_or(text).trim_end_matches('=');
    let key = STANDARD_NO_PAD.decode(encoded).ok().filter(|key| key.len() >= WEBHOOK_KEY_BYTES);
    key.map(Into::into).ok_or(format!(
        "a webhook's `secret` is `whsec_` and {WEBHOOK_KEY_BYTES} bytes or more in base64; \
         make them with `openssl rand -base64 32`"
    ))
}

pub(super) fn host_and_port(text: &str, usual: u16) -> Result<(String, u16), String> {
    let parse = || {
        let address = text.parse::<Authority>().ok().filter(|it| !it.host().is_empty())?;
        let port = match text.strip_prefix(address.host())? {
            "" => usual,
            _ => address.port_u16().filter(|port| *port != 0)?,
        };
        Some((address.host().trim_matches(['[', ']']).to_owned(), port))
    };
    parse()
        .ok_or(format!("this is not `HOST` or `HOST:PORT`; write one like \"example.com:{usual}\""))
}

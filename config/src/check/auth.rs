use std::time::Duration;

use super::{Reader, keys, remote};
use crate::{
    ConsoleClient, Listener, Oidc, RoleMapping,
    file::{self, At},
    is_confidential,
};

pub(super) fn oidc(
    reader: &mut Reader<'_>,
    file: &file::Oidc,
    agents: &Listener,
    admin: &Listener,
) -> Oidc {
    let required_scopes = reader.parse_each(&file.required_scopes, scope);
    let scopes = reader.parse_each(&file.scopes, scope);
    let oidc = Oidc {
        issuer: reader.parse(&file.issuer, issuer).unwrap_or_default(),
        other_issuers: reader.parse_each(&file.other_issuers, issuer),
        ca_file: file.ca_file.as_ref().and_then(|path| reader.trusted_path(path)),
        keys_refresh: reader.timeout(file.keys_refresh.as_ref(), Duration::from_mins(5)),
        resource: own_url(reader, &file.issuer, agents, "`public_url`"),
        audiences: reader.parse_each(&file.audiences, keys::subject),
        admin_audiences: reader.parse_each(&file.admin_audiences, keys::subject),
        scopes: if scopes.is_empty() { required_scopes.clone() } else { scopes },
        required_scopes,
        subject_claims: claims(reader, &file.subject_claims, "sub"),
        user_claims: claims(reader, &file.user_claims, "email"),
        default_roles: reader.parse_each(&file.default_roles, keys::role),
        roles: roles(reader, file),
        console: file.console.as_ref().map(|client| console(reader, client, admin)),
    };
    keep_audiences_apart(reader, file, &oidc);
    if file.default_roles.is_empty() && file.roles.is_empty() {
        let fix = "set `default_roles`, or map claims in [auth.oidc.roles]";
        reader.missing(file.issuer.span(), format!("no token would have a role; {fix}"));
    }
    oidc
}

fn keep_audiences_apart(reader: &mut Reader<'_>, file: &file::Oidc, oidc: &Oidc) {
    for audience in file.admin_audiences.iter().filter(|it| oidc.reach(it).is_some()) {
        let cause = "this audience opens the agents' listener, and no token may open both";
        reader.fault(audience.span(), format!("{cause}; give the admin API its own"));
    }
    if let Some(file::ConsoleClient { client_id: id, .. }) = &file.console
        && (oidc.reach(id).is_some() || oidc.admin_audiences.contains(id))
    {
        let cause = "this is also a listener's audience, which no ID token may have";
        reader.fault(id.span(), format!("{cause}; register the console as a client of its own"));
    }
}

fn roles(reader: &mut Reader<'_>, file: &file::Oidc) -> Vec<RoleMapping> {
    let mut mappings = Vec::new();
    for (claim, values) in &file.roles {
        let claim = reader.parse(claim, keys::subject).unwrap_or_default();
        mappings.extend(values.iter().map(|(value, roles)| RoleMapping {
            claim: claim.clone(),
            value: value.clone(),
            roles: reader.parse_each(roles, keys::role),
        }));
    }
    mappings
}

fn console(reader: &mut Reader<'_>, file: &file::ConsoleClient, admin: &Listener) -> ConsoleClient {
    let mut scopes = match &file.scopes {
        Some(scopes) => reader.parse_each(scopes, scope),
        None => vec!["email".into(), "profile".into()],
    };
    scopes.retain(|scope| scope != "openid");
    scopes.insert(0, "openid".into());
    ConsoleClient {
        id: reader.parse(&file.client_id, keys::subject).unwrap_or_default(),
        secret: file.client_secret.as_ref().map(|secret| secret.as_str().into()),
        scopes,
        url: own_url(reader, &file.client_id, admin, "`public_url` in [admin]"),
    }
}

/// Never taken from a request's `Host`, by which a caller would choose its own audience.
fn own_url(reader: &mut Reader<'_>, user: &At<String>, listener: &Listener, key: &str) -> String {
    let Listener { address, public_url, .. } = listener;
    if public_url.is_none() && (address.ip().is_unspecified() || address.port() == 0) {
        let cause = format!("the provider must be given a URL, and {address} is none");
        reader.missing(user.span(), format!("{cause}; set {key}"));
    }
    listener.base_url()
}

fn claims(reader: &mut Reader<'_>, names: &[At<String>], default: &str) -> Vec<String> {
    if names.is_empty() { vec![default.into()] } else { reader.parse_each(names, keys::subject) }
}

fn issuer(text: &str) -> Result<String, String> {
    let url = remote::http_url(text)?;
    if !is_confidential(&url) {
        return Err("an issuer off loopback needs https://, or its keys could be forged".into());
    }
    if text.contains(['?', '#', '@']) || text.trim() != text {
        return Err("an issuer has no user, query or space; copy the `iss` of a token".into());
    }
    Ok(text.to_owned())
}

fn scope(text: &str) -> Result<String, &'static str> {
    let is_allowed = |byte: u8| byte.is_ascii_graphic() && !b"\"\\".contains(&byte);
    if text.is_empty() || !text.bytes().all(is_allowed) {
        return Err("a scope is ASCII with no space, `\"` or `\\`; list each by itself");
    }
    Ok(text.to_owned())
}

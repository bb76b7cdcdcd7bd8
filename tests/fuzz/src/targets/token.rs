//! A provider's tokens: only what its key has signed passes, unchanged, and is read as it was
//! written. No error quotes a token.
//!
//! An input is a token, or a header and claims to sign, a line each.

use std::path::Path;
use std::sync::LazyLock;

use jiff::Timestamp;
use lockgate_config::{Config, Oidc, Source};
use lockgate_identity::{Claims, Jwt, SigningKey, TokenError};
use serde_json::{Value, json};

use super::Verdict;
use crate::provider::{SIGNED, sign};
use crate::tree::Tree;
use crate::{Mutator, diagnostics};

const ISSUER: &str = "https://id.example.com";
const NOW: i64 = 1_800_000_000;
/// What the seeds hold wherever an error might quote them.
const SECRET: &str = "hunter2";

static KEYS: LazyLock<Vec<SigningKey>> = LazyLock::new(|| {
    let keys: Vec<_> = SIGNED.iter().map(|signed| &signed.key).collect();
    SigningKey::all_of(&json!({ "keys": keys })).unwrap()
});

static CONFIG: LazyLock<Oidc> = LazyLock::new(|| {
    let text = format!(
        "public_url = 'https://mcp.example.com'\n\
         auth.oidc = {{ issuer = '{ISSUER}', roles.groups.Engineering = ['agent'] }}"
    );
    let source = Source::new("lockgate.toml", &text);
    let config = Config::parse(&source, Path::new("/nowhere/lockgate.toml"), &|_| None).unwrap();
    Oidc::clone(config.oidc.as_ref().unwrap())
});

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let header = json!({ "alg": "EdDSA", "kid": "ed", "typ": "at+jwt", "jku": SECRET });
    let claims = json!({
        "iss": ISSUER, "sub": SECRET, "exp": NOW + 60, "nbf": NOW, "iat": NOW - 1,
        "email": "hunter2@example.com", "email_verified": true, "groups": ["Engineering", SECRET],
        "_claim_names": { "roles": SECRET },
    });
    let unsigned = json!({ "alg": "none", "crit": [SECRET], "jwk": { "alg": "HS256" } });
    let to_sign = [header, unsigned].map(|header| format!("{header}\n{claims}"));
    SIGNED.iter().map(|signed| signed.token.clone()).chain(to_sign).map(Vec::from).collect()
}

pub(super) fn check(input: &[u8]) -> Verdict {
    let text = String::from_utf8_lossy(input);
    let Some((header, written)) = text.split_once('\n') else {
        let is_genuine = SIGNED.iter().any(|signed| signed.token == text);
        assert_eq!(verify(&text).is_some(), is_genuine);
        return is_genuine.into();
    };
    let token = sign(header.as_bytes(), written.as_bytes());
    let Some(claims) = verify(&token) else { return Verdict::Refused };

    if let Some(header) = Tree::read(header) {
        let member = |name| header.get(name).filter(|it| !it.is_null());
        assert!(matches!(member("alg").and_then(Tree::text), Some("EdDSA" | "Ed25519")));
        assert!(member("kid").is_none_or(|kid| kid.text() == Some("ed")));
        assert!(member("crit").is_none(), "an extension that must be understood is ignored");
    }
    let seed = input.iter().fold(0_u64, |seed, byte| seed.rotate_left(7) ^ u64::from(*byte));
    let mutant = Mutator::new(&[token.clone().into()]).mutate(token.as_bytes(), seed);
    // Base64 has spare bits in its last digit, and may be padded.
    let (start, last) = token.split_at(token.len() - 1);
    let spare = char::from(last.as_bytes()[0] + 1);
    let respelt = [format!("{start}{spare}"), format!("{token}=="), format!("{token}.")];
    for changed in respelt.into_iter().chain([String::from_utf8_lossy(&mutant).into()]) {
        assert!(changed == token || verify(&changed).is_none(), "{changed} passes for {token}");
    }
    // Read as any value, an object with one of serde_json's own keys would be something else.
    let plain = Value::Object(serde_json::from_str(written).expect("claims are a JSON object"));
    says_the_same(&claims, &plain).into()
}

fn verify(token: &str) -> Option<Claims> {
    quietly(Jwt::parse(token).and_then(|token| token.verify(&KEYS)))
}

/// Whether the claims make a principal, which they may only if a plain reading of them does.
fn says_the_same(claims: &Claims, plain: &Value) -> bool {
    let is_in_force = quietly(claims.in_force(&CONFIG, Timestamp::from_second(NOW).unwrap()));
    if is_in_force.is_some() {
        let from_now = |name: &str| plain.get(name).map(|it| it.as_f64().unwrap() - NOW as f64);
        assert_eq!(plain["iss"], ISSUER);
        assert!(from_now("exp").unwrap() >= -30.0);
        assert!(from_now("nbf").is_none_or(|begins| begins < 31.0));
    }
    let roles = quietly(claims.roles(&CONFIG));
    if let Some(roles) = &roles {
        let groups = plain["groups"].as_array();
        let groups = groups.map_or(std::slice::from_ref(&plain["groups"]), Vec::as_slice);
        assert!(*roles == ["agent"] && groups.contains(&"Engineering".into()));
    }
    if let Some(user) = claims.user(&CONFIG) {
        assert!(CONFIG.user_claims.iter().any(|name| plain[name] == user));
    }
    is_in_force.is_some() && roles.is_some()
}

fn quietly<T>(outcome: Result<T, TokenError>) -> Option<T> {
    let check = |error: &TokenError| {
        let said = format!("{error} {error:?}");
        diagnostics::check_line(&said);
        assert!(!said.contains(SECRET) && !said.contains("eyJ"), "a token is quoted: {said}");
    };
    outcome.inspect_err(check).ok()
}

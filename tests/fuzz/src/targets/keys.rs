//! A provider's key set: it passes a token only if it has the signer's key, unchanged, for signing.

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use lockgate_identity::{Jwt, SigningKey};
use serde_json::{Value, json};

use super::Verdict;
use crate::provider::SIGNED;

/// A set for each key.
pub(super) fn seeds() -> Vec<Vec<u8>> {
    let secret = json!({ "kty": "oct", "k": "c2VjcmV0", "use": "enc", "key_ops": ["sign"] });
    SIGNED.iter().map(|it| json!({ "keys": [secret, it.key] }).to_string().into()).collect()
}

pub(super) fn check(input: &[u8]) -> Verdict {
    let Ok(set) = serde_json::from_slice::<Value>(input) else { return Verdict::Refused };
    let Some(keys) = SigningKey::all_of(&set) else { return Verdict::Refused };
    let mut verdict = Verdict::Refused;
    for signed in SIGNED.iter() {
        if Jwt::parse(&signed.token).unwrap().verify(&keys).is_err() {
            continue;
        }
        let members = set["keys"].as_array().expect("a set has its keys under `keys`");
        assert!(members.iter().any(|it| is_for_signing(it) && is_same(it, &signed.key)));
        verdict = Verdict::Accepted;
    }
    verdict
}

fn is_for_signing(key: &Value) -> bool {
    key["use"].is_null() || key["use"] == "sig"
}

fn is_same(key: &Value, genuine: &Value) -> bool {
    let number = |value: &Value| {
        let bytes = BASE64.decode(value.as_str()?.trim_end_matches('=')).ok()?;
        Some(bytes.into_iter().skip_while(|byte| *byte == 0).collect::<Vec<_>>())
    };
    let parts = ["n", "e", "x", "y"].into_iter().filter(|name| genuine.get(name).is_some());
    let numbers = |key: &Value| parts.clone().map(|name| number(&key[name])).collect::<Vec<_>>();
    key["kty"] == genuine["kty"] && numbers(key) == numbers(genuine)
}

//! An identity provider: a key of each kind, and a token that each has signed.

use std::sync::LazyLock;

use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
pub(crate) struct Signed {
    pub(crate) key: Value,
    pub(crate) token: String,
}

static PAIR: LazyLock<Ed25519KeyPair> =
    LazyLock::new(|| Ed25519KeyPair::from_seed_unchecked(&[7; 32]).unwrap());

/// `openssl dgst -sign` made those of the file.
pub(crate) static SIGNED: LazyLock<Vec<Signed>> = LazyLock::new(|| {
    let mut all: Vec<Signed> = serde_json::from_str(include_str!("provider.json")).unwrap();
    let public = BASE64.encode(PAIR.public_key());
    all.push(Signed {
        key: json!({ "kty": "OKP", "crv": "Ed25519", "kid": "ed", "x": public }),
        token: sign(br#"{"alg":"EdDSA"}"#, br#"{"sub":"ann"}"#),
    });
    all
});

/// A token of any header and claims, signed with the Ed25519 key.
pub(crate) fn sign(header: &[u8], claims: &[u8]) -> String {
    let signed = format!("{}.{}", BASE64.encode(header), BASE64.encode(claims));
    format!("{signed}.{}", BASE64.encode(PAIR.sign(signed.as_bytes())))
}

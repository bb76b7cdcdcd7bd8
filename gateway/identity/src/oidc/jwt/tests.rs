use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{
    ECDSA_P384_SHA384_FIXED_SIGNING, EcdsaKeyPair, Ed25519KeyPair, KeyPair,
};
use serde_json::json;

use super::*;

/// Public keys by their bits, each with tokens that `openssl dgst -sign` made.
fn rsa(bits: &str) -> Value {
    serde_json::from_str::<Value>(include_str!("rsa.json")).unwrap()[bits].take()
}

fn is_taken(token: &str, jwk: &Value) -> bool {
    let keys = Vec::from_iter(SigningKey::from_jwk(jwk.clone()));
    let claims = Jwt::parse(token).and_then(|token| token.verify(&keys));
    claims.is_ok_and(|claims| claims.text("sub") == Some("ann"))
}

fn token(algorithm: &str, sign: impl Fn(&[u8]) -> aws_lc_rs::signature::Signature) -> String {
    let header = BASE64.encode(json!({ "alg": algorithm }).to_string());
    let signed = format!("{header}.{}", BASE64.encode(r#"{"sub":"ann"}"#));
    format!("{signed}.{}", BASE64.encode(sign(signed.as_bytes())))
}

fn with(jwk: &Value, name: &str, value: &str) -> Value {
    let mut jwk = jwk.clone();
    jwk[name] = value.into();
    jwk
}

#[test]
fn an_rsa_key_signs_in_each_scheme_if_it_has_2048_bits() {
    for (bits, is_enough) in [("1024", false), ("2048", true), ("8192", true)] {
        let rsa = rsa(bits);
        for (algorithm, token) in rsa["tokens"].as_object().unwrap() {
            let is_taken = is_taken(token.as_str().unwrap(), &rsa["key"]);
            assert_eq!(is_taken, is_enough, "{algorithm} with {bits} bits");
        }
    }
}

#[test]
fn padding_and_leading_zeros_neither_spoil_a_key_nor_lengthen_it() {
    for (bits, zeros, is_enough) in [("2048", 1, true), ("1024", 128, false)] {
        let rsa = rsa(bits);
        let modulus = BASE64.decode(rsa["key"]["n"].as_str().unwrap()).unwrap();
        let padded = BASE64.encode([vec![0; zeros], modulus].concat()) + "=";
        let token = rsa["tokens"]["RS256"].as_str().unwrap();
        assert_eq!(is_taken(token, &with(&rsa["key"], "n", &padded)), is_enough);
    }
}

#[test]
fn a_key_signs_only_for_the_algorithm_and_the_use_that_it_names() {
    let rsa = rsa("2048");
    let token = rsa["tokens"]["RS256"].as_str().unwrap();
    assert!(is_taken(token, &with(&rsa["key"], "alg", "RS256")));
    assert!(is_taken(token, &with(&rsa["key"], "use", "sig")));
    for (name, value) in [("alg", "PS256"), ("alg", "RSA-OAEP"), ("alg", "new"), ("use", "enc")] {
        assert!(!is_taken(token, &with(&rsa["key"], name, value)), "{name} {value}");
    }
}

#[test]
fn ed25519_goes_by_both_of_its_names_and_has_keys_of_one_length() {
    let pair = Ed25519KeyPair::from_seed_unchecked(&[7; 32]).unwrap();
    let public = pair.public_key().as_ref();
    let jwk = json!({ "kty": "OKP", "crv": "Ed25519", "x": BASE64.encode(public) });
    for name in ["EdDSA", "Ed25519"] {
        let token = token(name, |message| pair.sign(message));
        assert!(is_taken(&token, &with(&jwk, "alg", name)));
        for wrong in [&public[..31], &[public, &[0]].concat()] {
            assert!(!is_taken(&token, &with(&jwk, "x", &BASE64.encode(wrong))));
        }
    }
}

#[test]
fn a_curves_key_signs_for_no_other_curve_or_kind() {
    let random = SystemRandom::new();
    let scheme = &ECDSA_P384_SHA384_FIXED_SIGNING;
    let document = EcdsaKeyPair::generate_pkcs8(scheme, &random).unwrap();
    let pair = EcdsaKeyPair::from_pkcs8(scheme, document.as_ref()).unwrap();
    let (x, y) = pair.public_key().as_ref()[1..].split_at(48);
    let jwk = json!({ "kty": "EC", "crv": "P-384", "x": BASE64.encode(x), "y": BASE64.encode(y) });
    for algorithm in ["ES384", "ES256", "EdDSA", "RS384", "HS384", "none"] {
        let token = token(algorithm, |message| pair.sign(&random, message).unwrap());
        assert_eq!(is_taken(&token, &jwk), algorithm == "ES384", "{algorithm}");
    }
}

#[test]
fn a_shared_secret_is_no_key() {
    assert!(SigningKey::from_jwk(json!({ "kty": "oct", "k": "c2VjcmV0" })).is_none());
}

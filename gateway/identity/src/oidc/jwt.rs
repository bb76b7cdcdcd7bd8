//! Signed tokens, and the public keys that check them. No shared secret is ever a key.

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use jsonwebtoken::dangerous::insecure_decode_claims;
use jsonwebtoken::jwk::{CommonParameters, Jwk, PublicKeyUse};
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey, DecodingKeyKind, crypto};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::TokenError;
use super::claims::Claims;

/// RFC 9864's name for `EdDSA` on this curve. jsonwebtoken does not know it, and its `decode`
/// would refuse such a header, so the header is read here.
const ED25519: &str = "Ed25519";
const ED25519_KEY_BYTES: usize = 32;
/// RFC 7518, section 3.3.
const LEAST_RSA_BITS: usize = 2048;
/// A token that names no key is tried against each of its kind, and anybody can send one.
const MOST_KEYS_TRIED: usize = 8;

/// A token whose signature has not been checked. Only a key gives up its claims.
#[expect(missing_debug_implementations, reason = "it holds a token")]
pub struct Jwt<'a> {
    text: &'a str,
    header: Header,
    algorithm: Algorithm,
    signed: &'a str,
    signature: &'a str,
}

/// A key with which the provider signs.
#[derive(Debug)]
pub struct SigningKey {
    about: CommonParameters,
    key: DecodingKey,
}

/// Members that bring their own key, such as `jku` and `jwk`, are never read.
#[derive(Deserialize)]
struct Header {
    alg: String,
    kid: Option<String>,
    typ: Option<String>,
    crit: Option<IgnoredAny>,
}

impl<'a> Jwt<'a> {
    /// Reads its header.
    pub fn parse(text: &'a str) -> Result<Self, TokenError> {
        let (signed, signature) = text.rsplit_once('.').ok_or(TokenError::Malformed)?;
        let (header, _) = signed.split_once('.').ok_or(TokenError::Malformed)?;
        let header = BASE64.decode(header).map_err(|_| TokenError::Malformed)?;
        // serde would also read a list as the header's members, in their order.
        if !header.trim_ascii_start().starts_with(b"{") {
            return Err(TokenError::Malformed);
        }
        let header: Header = serde_json::from_slice(&header).map_err(|_| TokenError::Malformed)?;
        let algorithm = match header.alg.as_str() {
            ED25519 => Algorithm::EdDSA,
            name => name.parse().map_err(|_| TokenError::Algorithm)?,
        };
        if algorithm.family() == AlgorithmFamily::Hmac {
            return Err(TokenError::Algorithm);
        }
        if header.crit.is_some() || BASE64.decode(signature).is_err() {
            return Err(TokenError::Malformed);
        }
        Ok(Self { text, header, algorithm, signed, signature })
    }

    /// Whether it names its key, and that is none of `keys`.
    pub(super) fn names_none_of(&self, keys: &[SigningKey]) -> bool {
        let name = &self.header.kid;
        name.is_some() && !keys.iter().any(|key| key.about.key_id == *name)
    }

    /// The claims, if one of `keys` signed them. What they say is for [`Claims`] to check.
    pub fn verify(&self, keys: &[SigningKey]) -> Result<Claims, TokenError> {
        let fitting = keys.iter().filter(|key| key.fits(self));
        if !fitting.take(MOST_KEYS_TRIED).any(|key| key.has_signed(self)) {
            return Err(TokenError::Signature);
        }
        let claims = insecure_decode_claims(self.text).map_err(|_| TokenError::Malformed)?;
        Ok(Claims::new(self.header.typ.as_deref(), claims))
    }
}

impl SigningKey {
    /// The keys of a JWK Set that can sign tokens; none if `set` is no such set.
    pub fn all_of(set: &Value) -> Option<Vec<Self>> {
        let keys = set.get("keys")?.as_array()?;
        Some(keys.iter().cloned().filter_map(Self::from_jwk).collect())
    }

    /// A member of the provider's key set, unless it is of another kind or for another use.
    fn from_jwk(mut jwk: Value) -> Option<Self> {
        for (name, value) in jwk.as_object_mut()? {
            match (name.as_str(), value.as_str()) {
                ("alg", Some(ED25519)) => *value = "EdDSA".into(),
                // Some providers pad their numbers, or keep the sign byte of a big integer.
                ("x" | "y", Some(number)) => *value = number.trim_end_matches('=').into(),
                ("n" | "e", Some(number)) => {
                    let bytes = BASE64.decode(number.trim_end_matches('=')).ok()?;
                    let digits: Vec<_> = bytes.into_iter().skip_while(|it| *it == 0).collect();
                    *value = BASE64.encode(digits).into();
                }
                _ => {}
            }
        }
        let jwk: Jwk = serde_json::from_value(jwk).ok()?;
        let key = DecodingKey::from_jwk(&jwk).ok()?;
        let is_sound = match (key.family(), key.kind()) {
            (AlgorithmFamily::Rsa, DecodingKeyKind::RsaModulusExponent { n, .. }) => {
                n.len() * 8 >= LEAST_RSA_BITS
            }
            // jsonwebtoken panics on a shorter one, and cuts a longer one.
            (AlgorithmFamily::Ed, DecodingKeyKind::SecretOrDer(x)) => x.len() == ED25519_KEY_BYTES,
            (family, _) => family == AlgorithmFamily::Ec,
        };
        let signs = matches!(jwk.common.public_key_use, None | Some(PublicKeyUse::Signature));
        (is_sound && signs).then_some(Self { about: jwk.common, key })
    }

    fn fits(&self, token: &Jwt<'_>) -> bool {
        let Jwt { header, algorithm, .. } = token;
        self.key.family() == algorithm.family()
            && (header.kid.is_none() || header.kid == self.about.key_id)
            && self.about.key_algorithm.is_none_or(|own| own == (*algorithm).into())
    }

    fn has_signed(&self, token: &Jwt<'_>) -> bool {
        let Jwt { algorithm, signed, signature, .. } = token;
        // It is an error if the algorithm is for another curve.
        crypto::verify(signature, signed.as_bytes(), &self.key, *algorithm).unwrap_or(false)
    }
}

#[cfg(test)]
mod tests;

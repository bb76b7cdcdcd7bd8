//! Reading a request. Unlike axum's own extractors, these fail with a [`Problem`].

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use utoipa::IntoParams;

use crate::problem::{Problem, Result};

/// The parameters of the path.
#[derive(Debug)]
pub(crate) struct Path<T>(pub(crate) T);

/// The query, but for its [`Paging`].
#[derive(Debug)]
pub(crate) struct Query<T>(pub(crate) T);

/// Which page of a list is wanted.
#[derive(Debug, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Paging {
    /// The `next` of the page before.
    cursor: Option<String>,
    /// How many items at most: 100 unless stated, and never more than 1,000.
    limit: Option<u64>,
}

/// A JSON object. No body at all reads as `{}`.
#[derive(Debug)]
pub(crate) struct Body<T>(pub(crate) T);

/// For a member whose `null` must not pass for its absence.
pub(crate) fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

impl Paging {
    /// For a list in the order of call ids.
    pub(crate) fn by_id(self) -> lockgate_store::Paging {
        lockgate_store::Paging {
            cursor: self.cursor.filter(|cursor| !cursor.is_empty()),
            limit: self.limit,
        }
    }

    /// For a list in the order of a number, or of two.
    pub(crate) fn by_number(self) -> Result<lockgate_store::Paging> {
        let paging = self.by_id();
        let is_numbers = |cursor: &str| cursor.splitn(2, '.').all(|it| it.parse::<u64>().is_ok());
        if !paging.cursor.as_deref().is_none_or(is_numbers) {
            return Err(Problem::bad_request("`cursor` must be the `next` of an earlier page"));
        }
        Ok(paging)
    }
}

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0)).map_err(|it| Problem::new(it.status(), it.body_text()))
    }
}

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        query(parts, |name| !is_paging(name)).map(Self)
    }
}

impl<S: Sync> FromRequestParts<S> for Paging {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        query(parts, is_paging)
    }
}

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        let bytes = Bytes::from_request(request, state).await;
        let bytes = bytes.map_err(|it| Problem::new(it.status(), it.body_text()))?;
        object(&bytes).map(Self).map_err(|cause| Problem::bad_request(format!("the body: {cause}")))
    }
}

fn is_paging(name: &str) -> bool {
    matches!(name, "cursor" | "limit")
}

fn query<T: DeserializeOwned>(parts: &Parts, keep: fn(&str) -> bool) -> Result<T> {
    let pairs = parts.uri.query().unwrap_or_default().split('&');
    let kept: Vec<_> = pairs.filter(|pair| pair.split('=').next().is_some_and(keep)).collect();
    let kept = kept.join("&");
    let reader = serde_urlencoded::Deserializer::new(form_urlencoded::parse(kept.as_bytes()));
    serde_path_to_error::deserialize(reader)
        .map_err(|cause| Problem::bad_request(format!("the query: {cause}")))
}

fn object<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    let bytes = match bytes.trim_ascii_start() {
        [] => b"{}",
        [b'{', ..] => bytes,
        // serde would fill a struct from an array.
        _ => return Err("it must be a JSON object".into()),
    };
    let mut reader = serde_json::Deserializer::from_slice(bytes);
    let value = serde_path_to_error::deserialize(&mut reader).map_err(|it| it.to_string())?;
    reader.end().map(|()| value).map_err(|it| it.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::approvals::Approve;

    #[test]
    fn a_body_keeps_the_digits_of_its_arguments() {
        let body: Approve = object(br#"{"arguments":{"n":9007199254740995.10}}"#).unwrap();
        assert_eq!(body.arguments.unwrap().text(), r#"{"n":9007199254740995.10}"#);
    }

    #[test]
    fn an_empty_body_is_an_empty_object() {
        assert!(object::<Approve>(b" \n").unwrap().arguments.is_none());
    }

    #[test]
    fn a_bad_body_is_refused_by_its_cause() {
        for (body, cause) in [
            ("[]", "must be a JSON object"),
            (r#"{"argument":{}}"#, "unknown field `argument`"),
            (r#"{"version":"1"}"#, "version: invalid type"),
            (r#"{"version":1,"version":2}"#, "duplicate field"),
            ("{} {}", "trailing characters"),
        ] {
            let error = object::<Approve>(body.as_bytes()).unwrap_err();
            assert!(error.contains(cause), "{body}: {error}");
        }
    }
}

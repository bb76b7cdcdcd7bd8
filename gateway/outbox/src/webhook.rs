//! Standard Webhooks, with symmetric signatures.

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use lockgate_config::ExposeSecret;
use serde::Serialize;
use serde_json::json;

use crate::checkpoints::{Keeper, Signed};
use crate::notice::{Channel, Hidden, Notice};
use crate::post::{self, Poster};
use crate::retry::Failure;

/// A receiver, and the key that it shares with the gateway.
pub(crate) struct Webhook {
    poster: Poster,
    key: hmac::Key,
}

#[derive(Serialize)]
struct Payload<'a, T> {
    r#type: &'a str,
    timestamp: Timestamp,
    data: T,
}

impl Webhook {
    pub(crate) fn new(config: &lockgate_config::Webhook) -> Result<Self, lockgate_net::Error> {
        let key = hmac::Key::new(hmac::HMAC_SHA256, config.key.expose_secret());
        Ok(Self { poster: Poster::new(&config.endpoint)?, key })
    }

    async fn send(&self, id: &str, payload: Payload<'_, impl Serialize>) -> Result<(), Failure> {
        let body = serde_json::to_string(&payload).map_err(Failure::passing)?;
        let now = Timestamp::now().as_second();
        let signature = hmac::sign(&self.key, format!("{id}.{now}.{body}").as_bytes());
        let request = post::request(self.poster.url(), post::JSON)
            .header("webhook-id", id)
            .header("webhook-timestamp", now)
            .header("webhook-signature", format!("v1,{}", STANDARD.encode(signature)));
        self.poster.send(request, body.into()).await.map(drop)
    }
}

impl Channel for Webhook {
    async fn tell(&mut self, notice: &Notice) -> Result<(), Failure> {
        let r#type = notice.event.as_str();
        self.send(&notice.id, Payload { r#type, timestamp: notice.time, data: notice }).await
    }

    async fn warn(&mut self, hidden: &Hidden) -> Result<(), Failure> {
        let event = lockgate_audit::Event::ToolChanged;
        let r#type = event.as_str();
        self.send(&hidden.id, Payload { r#type, timestamp: hidden.time, data: hidden }).await
    }
}

impl Keeper for Webhook {
    async fn keep(&self, signed: &Signed) -> Result<(), Failure> {
        let id = post::delivery_id(signed.size, signed.note.as_bytes());
        let data = json!({ "size": signed.size, "checkpoint": signed.note });
        self.send(&id, Payload { r#type: "audit.checkpoint", timestamp: signed.time, data }).await
    }
}

//! The door for what a server says of itself: its lists and its greeting.
//!
//! These are cached for many callers, so no rule can apply. They are pinned as the server wrote
//! them, and shown without credentials.

use std::sync::Arc;

use lockgate_audit::Digest;
use lockgate_policy::mask_credentials;
use lockgate_wire::toward_server::Description;
use lockgate_wire::{Json, Object};

use super::FromServer;

impl FromServer<Json> {
    /// An entry of a list, as agents may see it.
    pub fn definition(&self) -> Option<Json> {
        shown(&self.0)
    }

    /// What it is pinned by.
    pub fn digest(&self) -> Digest {
        Digest::of(self.0.canonical().as_bytes())
    }
}

impl FromServer<Arc<Description>> {
    /// The server's name and version.
    pub fn info(&self) -> Option<Json> {
        shown(self.0.info.as_ref()?)
    }

    /// The server's capabilities.
    pub fn capabilities(&self) -> Option<Object> {
        shown(&self.0.capabilities.to_json())?.as_object()
    }

    /// The server's advice for the model.
    pub fn instructions(&self) -> Option<FromServer<Json>> {
        Some(FromServer(self.0.instructions.as_deref()?.into()))
    }
}

fn shown(json: &Json) -> Option<Json> {
    mask_credentials(json.text()).map_or(Some(json.clone()), |masked| Json::parse(masked).ok())
}

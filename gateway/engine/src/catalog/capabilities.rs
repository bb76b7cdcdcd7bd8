//! What the gateway says of itself: its servers' capabilities and instructions, merged.

use std::collections::BTreeMap;

use lockgate_wire::toward_client::Greeting;
use lockgate_wire::{Json, ListKind, Object};
use serde_json::json;

use super::instructions;
use crate::{Caller, Engine};

/// The settings of each capability. A server chooses how many there are, so these are not lists.
type Capabilities = BTreeMap<String, BTreeMap<String, Json>>;

/// The capabilities that the gateway carries by itself.
const CARRIED: [&str; 5] = ["tools", "prompts", "resources", "completions", "logging"];
/// MCP Apps, which needs only tools and resources.
const APPS: &str = "io.modelcontextprotocol/ui";
/// Extensions whose methods are known to begin with their own name.
const WITH_METHODS: [&str; 2] = ["skills", "events"];

impl Engine {
    /// The answer to `initialize` or `server/discover`. It never fails, since few clients try again.
    pub async fn greeting(&self, caller: &Caller) -> Greeting {
        let listings = self.listings(caller, None).await.ok();
        let mut capabilities = Capabilities::from([("tools".into(), BTreeMap::new())]);
        // A server that is away now may offer anything once it is back.
        if listings.as_ref().is_none_or(|all| all.iter().any(|(_, listing)| listing.is_none())) {
            let anything = json!({ "prompts": {}, "resources": { "subscribe": true }, "completions": {}, "logging": {} });
            merge(&mut capabilities, &Json::from(anything).as_object().unwrap_or_default());
        }

        let mut info = json!({ "name": "lockgate", "version": env!("CARGO_PKG_VERSION") }).into();
        let listings = listings.unwrap_or_default();
        let set = caller.route.set();
        let mut instructions = None;
        for (server, listing) in &listings {
            let Some(listing) = listing else { continue };
            let allowed = if set.is_some() { &[][..] } else { &server.config.allow_methods };
            merge(&mut capabilities, &working(&listing.capabilities, allowed));
            if !caller.route.is_merged() {
                instructions = listing.instructions.clone();
                info = listing.info.clone().unwrap_or(info);
            }
        }
        if caller.route.is_merged() {
            let own = set.and_then(|set| set.instructions.clone());
            let text = own.unwrap_or_else(|| instructions::merged(&listings));
            instructions = Some(text).filter(|it| !it.is_empty());
        }
        if set.is_some() {
            capabilities.retain(|name, _| name != "prompts" && name != "completions");
        }

        // Pins and servers' health change a list even where its server never does.
        for kind in ListKind::ALL {
            if let Some(settings) = capabilities.get_mut(kind.capability()) {
                settings.insert("listChanged".into(), Json::TRUE);
            }
        }
        Greeting {
            info,
            capabilities: Json::of(&capabilities).as_object().unwrap_or_default(),
            instructions,
        }
    }
}

/// What works through the gateway of all that a server declares. The methods of an extension are
/// refused unless they are `allowed`.
fn working(declared: &Object, allowed: &[String]) -> Object {
    let works = |name: &str, otherwise: bool| {
        let word = name.rsplit('/').next().unwrap_or(name);
        if !WITH_METHODS.contains(&word) {
            return otherwise;
        }
        allowed.iter().any(|method| method.split('/').next() == Some(word))
    };
    let is_extended = !allowed.is_empty();
    let mut working = declared.clone();
    working.retain(|name| {
        CARRIED.contains(&name)
            || matches!(name, "extensions" | "experimental")
            || works(name, is_extended)
    });
    if working.has("extensions") {
        working.edit("extensions", |it| it.retain(|name| name == APPS || works(name, is_extended)));
    }
    if working.object("experimental").is_some_and(|it| !it.is_empty()) {
        working.edit("experimental", |it| it.retain(|name| works(name, true)));
    }
    working
}

/// Adds to `merged` whatever `more` declares, two levels deep.
fn merge(merged: &mut Capabilities, more: &Object) {
    for (name, declared) in more.iter() {
        let Some(declared) = declared.as_object() else { continue };
        let settings = merged.entry(name.into()).or_default();
        for (key, value) in declared.iter() {
            if settings.get(key).is_none_or(Json::is_null) || *value == Json::TRUE {
                settings.insert(key.into(), value.clone());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_setting_stands_unless_a_later_one_is_true() {
        let mut merged = Capabilities::new();
        for declared in [
            json!({"tools": {"a": false, "b": 1, "c": null}, "odd": 1}),
            json!({"tools": {"a": true, "b": 2, "c": 3}, "logging": {}}),
        ] {
            merge(&mut merged, &Json::from(declared).as_object().unwrap());
        }
        assert_eq!(Json::of(&merged).text(), r#"{"logging":{},"tools":{"a":true,"b":1,"c":3}}"#);
    }
}

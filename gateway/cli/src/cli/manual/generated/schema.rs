//! Reading a JSON Schema, by itself or within an OpenAPI document.

use serde_json::Value;

#[derive(Clone, Copy)]
pub(super) struct Schema<'a> {
    /// Where references lead.
    pub(super) document: &'a Value,
    pub(super) node: &'a Value,
}

impl<'a> Schema<'a> {
    /// What stands under one of its keywords.
    pub(super) fn get(self, keyword: &str) -> Self {
        Self { node: &self.resolved().node[keyword], ..self }
    }

    /// Its properties by name, with those of the parts that are flattened into it.
    pub(super) fn members(self) -> Vec<(&'a str, Self)> {
        let own = self.get("properties").node.as_object().into_iter().flatten();
        let own = own.map(|(name, node)| (name.as_str(), Self { node, ..self }));
        own.chain(self.resolved().branches().into_iter().flat_map(Self::members)).collect()
    }

    pub(super) fn requires(self, member: &str) -> bool {
        let required = self.get("required").node.as_array();
        required.is_some_and(|names| names.contains(&member.into()))
            || self.resolved().branches().iter().any(|part| part.requires(member))
    }

    /// What is said of it, or else of its type.
    pub(super) fn description(self) -> &'a str {
        match self.node["description"].as_str() {
            Some(own) => own,
            None => self.target().map_or("", Self::description),
        }
    }

    /// The values that it takes, in words.
    pub(super) fn values(self) -> String {
        let this = self.resolved();
        let words: Vec<_> = match (&this.node["const"], this.node["enum"].as_array()) {
            (Value::String(word), _) => return format!("`{word}`"),
            (_, Some(words)) => words.iter().flat_map(Value::as_str).map(quoted).collect(),
            _ => this.branches().into_iter().map(Self::values).collect(),
        };
        let kind = this.node["type"].as_str().or(this.node["type"][0].as_str());
        match kind {
            _ if !words.is_empty() => words.join(" or "),
            _ if this.node["examples"][0] == "90s" => "duration".into(),
            _ if this.node["examples"][0] == "16MiB" => "size".into(),
            Some("array") => format!("list of {}", this.get("items").values()),
            Some("object") if this.get("additionalProperties").node.is_object() => {
                format!("map to {}", this.get("additionalProperties").values())
            }
            Some("object") if !this.members().is_empty() => {
                let names: Vec<_> = this.members().iter().map(|(name, _)| quoted(name)).collect();
                format!("object with {}", names.join(", "))
            }
            other => other.unwrap_or("any").into(),
        }
    }

    /// What each of its words means, where it takes one of a few.
    pub(super) fn choices(self) -> String {
        let words =
            self.resolved().branches().into_iter().filter(|it| it.node["const"].is_string());
        words.map(|word| format!(" {}: {}", word.values(), word.description())).collect()
    }

    fn resolved(self) -> Self {
        self.target().map_or(self, Self::resolved)
    }

    /// The schema that this one only refers to, or only makes optional.
    fn target(self) -> Option<Self> {
        match (self.node["$ref"].as_str(), self.branches().as_slice()) {
            (Some(path), _) => Some(Self { node: self.document.pointer(&path[1..])?, ..self }),
            (None, [only]) => Some(*only),
            _ => None,
        }
    }

    fn branches(self) -> Vec<Self> {
        let lists = ["allOf", "anyOf", "oneOf"].map(|keyword| self.node[keyword].as_array());
        let nodes = lists.into_iter().flatten().flatten().filter(|node| node["type"] != "null");
        nodes.map(|node| Self { node, ..self }).collect()
    }
}

fn quoted(word: &str) -> String {
    format!("`{word}`")
}

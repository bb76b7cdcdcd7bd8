use indexmap::IndexMap;

use super::node::{Node, Table};

/// Why something cannot be imported. It names keys, never values.
pub(super) type Refusal = String;

/// A table whose keys are taken out as they are understood, so that the rest can be reported.
#[derive(Default)]
pub(super) struct Fields(pub Table);

impl Fields {
    pub(super) fn of(node: Node) -> Result<Self, Refusal> {
        match node {
            Node::Table(table) => Ok(Self(table)),
            _ => Err("it is not an object".into()),
        }
    }

    pub(super) fn text(&mut self, key: &str) -> Result<Option<String>, Refusal> {
        self.take(key, "a string", Node::into_text)
    }

    pub(super) fn flag(&mut self, key: &str) -> Result<Option<bool>, Refusal> {
        self.take(key, "true or false", |node| node.into_text()?.parse().ok())
    }

    pub(super) fn number(&mut self, key: &str) -> Result<Option<f64>, Refusal> {
        self.take(key, "a number", |node| node.into_text()?.parse().ok())
    }

    pub(super) fn list(&mut self, key: &str) -> Result<Vec<Node>, Refusal> {
        let items = self.take(key, "a list", |node| match node {
            Node::List(items) => Some(items),
            _ => None,
        });
        Ok(items?.unwrap_or_default())
    }

    pub(super) fn texts(&mut self, key: &str) -> Result<Option<Vec<String>>, Refusal> {
        self.take(key, "a list of strings", |node| match node {
            Node::List(items) => items.into_iter().map(Node::into_text).collect(),
            _ => None,
        })
    }

    pub(super) fn table(&mut self, key: &str) -> Result<Option<Self>, Refusal> {
        self.take(key, "an object", |node| Self::of(node).ok())
    }

    /// The table under a key that other clients use for something else.
    pub(super) fn table_if_any(&mut self, key: &str) -> Self {
        if self.0.get(key).and_then(Node::as_table).is_none() {
            return Self::default();
        }
        self.table(key).ok().flatten().unwrap_or_default()
    }

    /// Returns what is left of the table `key`, to be reported with the rest.
    pub(super) fn put_back(&mut self, key: &str, rest: Self) {
        self.0.extend(rest.0.into_iter().map(|(inner, value)| (format!("{key}.{inner}"), value)));
    }

    pub(super) fn text_table(&mut self, key: &str) -> Result<IndexMap<String, String>, Refusal> {
        let pairs = self.take(key, "an object of strings", |node| {
            let pairs = Self::of(node).ok()?.0.into_iter();
            let given = pairs.filter(|(_, value)| !matches!(value, Node::Null));
            given.map(|(name, value)| Some((name, value.into_text()?))).collect()
        });
        Ok(pairs?.unwrap_or_default())
    }

    /// The keys that nobody took, except those that say nothing.
    pub(super) fn rest(&self) -> impl Iterator<Item = &str> {
        let telling = self.0.iter().filter(|(_, value)| match value {
            Node::Null => false,
            Node::List(items) => !items.is_empty(),
            Node::Table(table) => !table.is_empty(),
            _ => true,
        });
        telling.map(|(key, _)| key.as_str())
    }

    fn take<T>(
        &mut self,
        key: &str,
        expected: &str,
        convert: impl FnOnce(Node) -> Option<T>,
    ) -> Result<Option<T>, Refusal> {
        match self.0.shift_remove(key) {
            None | Some(Node::Null) => Ok(None),
            Some(node) => {
                convert(node).map(Some).ok_or_else(|| format!("`{key}` is not {expected}"))
            }
        }
    }
}

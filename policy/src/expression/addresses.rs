//! Whether arguments hold something that a tool could fetch. It errs towards yes.

use std::sync::LazyLock;

use cel::common::types::{CelList, CelMap};
use cel::common::value::Val;
use regex::Regex;

use super::value::text_of;
use crate::fixed_regex::compile;

/// A URL anywhere in a text, or a host at its start that goes on with a path or a query.
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"(?i)://[^/]|(?-u:\b)(https?|wss?|ftp):",
        r"|^\s*(//)?([^\s/]+\.[a-z]{2,}|[0-9]+(\.[0-9]+){3})(:[0-9]+)?[/?]\S",
    ))
});
/// A bare host looks like a file's name, so only the name of its member tells them apart.
static NAME_OF_AN_ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    compile("(?i)(ur[il]|href|host|hostname|domain|endpoint)s?$|^(link|site|website)s?$")
});

pub(super) fn has_address(value: &dyn Val) -> bool {
    is_or_holds_one(value, false)
}

fn is_or_holds_one(value: &dyn Val, is_named_so: bool) -> bool {
    let text = text_of(value);
    if !text.is_empty() {
        return is_named_so || ADDRESS.is_match(text);
    }
    if let Some(list) = value.downcast_ref::<CelList>() {
        return list.inner().iter().any(|item| is_or_holds_one(item.as_ref(), is_named_so));
    }
    let Some(map) = value.downcast_ref::<CelMap>() else { return false };
    map.inner().iter().any(|(key, member)| {
        let name = text_of(key.inner());
        let is_named_so = is_named_so || NAME_OF_AN_ADDRESS.is_match(name);
        ADDRESS.is_match(name) || is_or_holds_one(member.as_ref(), is_named_so)
    })
}

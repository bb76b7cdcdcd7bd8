use std::{collections::BTreeMap, sync::Arc};

use lockgate_source::{did_you_mean, suggestion};

use super::{Reader, server};
use crate::{
    ServerName, ToolSet,
    file::{self, At, File},
    tool_set::Pattern,
};

pub(super) fn all(reader: &mut Reader<'_>, file: &File) -> BTreeMap<ServerName, Arc<ToolSet>> {
    let sets = file.toolsets.iter().filter_map(|(name, set)| one(reader, file, name, set));
    sets.map(|set| (set.name.clone(), Arc::new(set))).collect()
}

fn one(
    reader: &mut Reader<'_>,
    file: &File,
    name: &At<String>,
    set: &file::ToolSet,
) -> Option<ToolSet> {
    let servers: Vec<_> = file.servers.keys().map(|name| name.as_str()).collect();
    let patterns = reader.parse_each(&set.tools, |text| pattern(text, &servers));
    let checked = reader.parse(name, |name| {
        if servers.contains(&name) {
            return Err(format!("a server is at /mcp/{name} already; give the set another name"));
        }
        let near = ServerName::nearest(name);
        ServerName::new(name)
            .map_err(|why| format!("a set is named as a server is: {why}; try `{near}`"))
    });
    if set.tools.is_empty() {
        reader.missing(name.span(), "a set needs `tools`, such as [\"crm/*\"]");
    }
    let instructions = set.instructions.clone();
    Some(ToolSet { name: checked?, instructions, search: set.search, patterns })
}

fn pattern(text: &str, servers: &[&str]) -> Result<Pattern, String> {
    let (of, tool) = server::split_pattern(text)?;
    let server = server::matcher(of)?;
    if of != "*" && !servers.iter().any(|name| server.is_match(name)) {
        let near = did_you_mean(of, servers.iter().copied());
        let help = suggestion(near);
        return Err(format!("no server matches `{of}`{help}"));
    }
    Ok(Pattern { text: text.to_owned(), server, tool: server::matcher(tool)? })
}

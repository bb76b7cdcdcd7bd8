use std::time::Duration;

use globset::GlobMatcher;

use super::{Reader, destination, named, remote, server};
use crate::{
    Audit, Witness,
    file::{self, File},
};

pub(super) fn section(reader: &mut Reader<'_>, file: &File) -> Audit {
    let audit = &file.audit;
    let of_tools = audit.payloads_of.iter();
    let of_servers = file.servers.iter();
    Audit {
        payloads: audit.payloads.unwrap_or_default(),
        payloads_of_tools: of_tools
            .filter_map(|(pattern, mode)| Some((reader.parse(pattern, tools)?, *mode)))
            .collect(),
        payloads_of_servers: of_servers
            .filter_map(|(name, server)| Some((name.as_str().to_owned(), server.payloads?)))
            .collect(),
        retention: audit.retention.as_ref().map(|age| reader.timeout(Some(age), Duration::MAX)),
        checkpoint_every: reader.timeout(audit.checkpoint_every.as_ref(), Duration::from_mins(1)),
        checkpoint_file: audit.checkpoint_file.as_ref().map(|path| reader.output_path(path)),
        checkpoint_webhook: audit
            .checkpoint_webhook
            .as_ref()
            .and_then(|webhook| destination::webhook(reader, webhook)),
        witnesses: named(&file.witnesses, |_, it| witness(reader, it)),
    }
}

fn witness(reader: &mut Reader<'_>, file: &file::Witness) -> Option<Witness> {
    let key = reader.parse(&file.key, str::parse);
    let endpoint =
        remote::endpoint(reader, &file.url, file.headers.as_ref(), file.ca_file.as_ref());
    Some(Witness { endpoint: endpoint?, key: key? })
}

/// A pattern that could match no tool would leave its payloads in the log without a word.
fn tools(pattern: &str) -> Result<GlobMatcher, String> {
    server::split_pattern(pattern)?;
    server::matcher(pattern)
}

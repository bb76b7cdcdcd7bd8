//! The jobs that read a whole log.

use std::fs;
use std::io::{self, BufReader, BufWriter};
use std::path::Path;
use std::time::Instant;

use lockgate_audit::bundle::{self, File};
use lockgate_store::{LogFilter, Period};

use crate::{Outcome, cpu_time, open};

/// `verify` reads the bundle that `export` has written.
pub(crate) const JOBS: [&str; 6] = ["export", "verify", "verify live", "jsonl", "csv", "ocsf"];
const BUFFER: usize = 256 << 10;

pub(crate) async fn run(job: &str, folder: &Path) -> Outcome {
    let store = open(folder)?;
    let (records, keys) =
        (store.audit.span(Period::default()).await?.end, store.audit.verifier_keys().await?);
    let path = |file: File| folder.join(file.name());
    let create = |file| fs::File::create(path(file)).map(|it| BufWriter::with_capacity(BUFFER, it));
    let read = |file| fs::File::open(path(file)).map(|it| BufReader::with_capacity(BUFFER, it));

    let (began, before) = (Instant::now(), cpu_time()?);
    match job {
        "export" => {
            let small = store
                .audit
                .export(0..u64::MAX, create(File::Records)?, create(File::Payloads)?)
                .await?;
            small.into_iter().try_for_each(|(file, bytes)| fs::write(path(file), bytes))?;
        }
        "verify" => drop(bundle::verify(read, &keys, None, drop)?),
        "verify live" => {
            store
                .upkeep
                .verify("key:auditor".into(), |_, _| {})
                .await?
                .fault
                .map_or(Ok(()), Err)?;
        }
        format => {
            let out = BufWriter::with_capacity(BUFFER, io::sink());
            store.audit.export_as(format.parse()?, LogFilter::default(), out).await?;
        }
    }
    let [wall, cpu] =
        [began.elapsed(), cpu_time()? - before].map(|time| records as f64 / time.as_secs_f64());
    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or_default();
    println!("{job:<16}{wall:>12.0}{cpu:>16.0}{:>10}", peak.trim());
    Ok(())
}

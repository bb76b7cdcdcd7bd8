//! The audit log at two sizes: how fast it is handed over, and what grows with it.
//!
//! `cargo bench -p lockgate-store --bench log -- [RECORDS]`, or `-- growth [CALLS]`. With
//! `ratios`, only what is compared between the two sizes is run, and less often. CPU time and
//! memory are read from `/proc`, so this needs Linux.

mod growth;
mod report;
mod streams;
mod traffic;

use std::error::Error;
use std::hint::black_box;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use lockgate_config::StoreConfig;
use lockgate_store::{Access, LogFilter, Paging, Store};

use self::traffic::Log;

type Outcome<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

/// The two logs take turns this often, so that a busy machine slows both alike.
const ROUNDS: usize = 10;
const RUNS_A_ROUND: usize = 100;

#[tokio::main]
async fn main() -> Outcome {
    let words: Vec<_> = env::args().collect();
    if let [_, flag, job, folder] = words.as_slice()
        && flag == "--job"
    {
        return streams::run(job, Path::new(folder)).await;
    }
    let size: Option<u64> = words.iter().find_map(|word| word.parse().ok());
    if words.iter().any(|word| word == "growth") {
        return growth::run(size.unwrap_or(250_000)).await;
    }
    let size = size.unwrap_or(1_000_000);
    // Both logs end equally far into a block, since the last block is searched without an index.
    let small = Log::fill(size / 10).await?;
    let large = Log::fill(size / 10 + (size - size / 10).next_multiple_of(256)).await?;

    println!(
        "\n{:<16}{:>12}{:>16}{:>10}",
        "records a second", "by the wall", "by CPU time", "peak"
    );
    let is_brief = words.iter().any(|word| word == "ratios");
    let runs = if is_brief { RUNS_A_ROUND / 20 } else { RUNS_A_ROUND };
    for job in streams::JOBS.into_iter().filter(|_| !is_brief) {
        // A process of its own, so that the peak of memory is this job's.
        let mut command = Command::new(env::current_exe()?);
        if !command.args(["--job", job]).arg(large.folder.path()).status()?.success() {
            return Err(format!("{job} failed").into());
        }
    }

    println!("\n{:<40}{:>26}{:>26}", "microseconds, small and large log", "median wall", "CPU");
    let logs = [&small, &large];
    for (name, filter) in traffic::FILTERS {
        let page = async |log: &Log| {
            let filter: LogFilter = filter(log);
            Ok(log.store.audit.search(filter, Paging::default()).await?.items.len())
        };
        let found = [page(&small).await?, page(&large).await?];
        compare(&format!("page: {name} {found:?}"), logs, runs, page).await?;
    }
    report::compare(logs).await?;
    compare("proof of an early call", logs, runs, async |log| {
        Ok(log.store.audit.receipt(log.early_call.clone()).await?.ok_or("none")?)
    })
    .await?;
    compare("start-up", logs, runs, async |log| {
        let store = open(log.folder.path())?;
        store.replicas.unattended().await?;
        Ok(store.upkeep.tidy(&log.rules.policy).await?)
    })
    .await
}

async fn compare<T>(
    name: &str,
    logs: [&Log; 2],
    runs: usize,
    work: impl AsyncFn(&Log) -> Outcome<T>,
) -> Outcome {
    let (mut walls, mut cpu) = ([Vec::new(), Vec::new()], [Duration::ZERO; 2]);
    for _ in 0..ROUNDS {
        for ((log, walls), cpu) in logs.into_iter().zip(&mut walls).zip(&mut cpu) {
            let before = cpu_time()?;
            for _ in 0..runs {
                let began = Instant::now();
                black_box(work(log).await?);
                walls.push(began.elapsed());
            }
            *cpu += cpu_time()? - before;
        }
    }
    let wall = walls.map(|mut times| *times.select_nth_unstable(ROUNDS * runs / 2).1);
    let pair = |times: [Duration; 2]| {
        let [small, large] = times.map(|time| time.as_secs_f64() * 1e6);
        format!("{small:>9.0}{large:>9.0}{:>7.2}x", large / small)
    };
    let cpu = cpu.map(|total| total / (ROUNDS * runs) as u32);
    println!("{name:<40}{}{}", pair(wall), pair(cpu));
    Ok(())
}

fn open(folder: &Path) -> Outcome<Store> {
    Ok(Store::open(&StoreConfig::embedded(folder.join("data")), Access::Offline)?)
}

/// Of all this process's threads, in the kernel and out, to a hundredth of a second.
fn cpu_time() -> Outcome<Duration> {
    let stat = fs::read_to_string("/proc/self/stat")?;
    let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    let ticks = fields.skip(11).take(2).map(str::parse::<u64>).sum::<Result<u64, _>>()?;
    Ok(Duration::from_millis(ticks * 10))
}

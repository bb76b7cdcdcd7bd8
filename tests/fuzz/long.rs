//! The long form: libFuzzer drives the target that `FUZZ_TARGET` names. `run` builds and starts it.
#![no_main]

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use lockgate_fuzz::{Mutator, Target};
use rustix::time::{ClockId, clock_gettime};

/// In seconds of CPU, since libFuzzer's own limit also counts the time that other programs take.
const SLOWEST: i64 = 10;

static TARGET: LazyLock<Target> =
    LazyLock::new(|| Target::named(&std::env::var("FUZZ_TARGET").unwrap_or_default()));
static MUTATOR: LazyLock<Mutator> = LazyLock::new(|| Mutator::new(&TARGET.seeds()));
static LARGEST: AtomicUsize = AtomicUsize::new(0);

fuzz_target!(init: plant_seeds(), |input: &[u8]| {
    if LARGEST.fetch_max(input.len(), Relaxed) < input.len() {
        eprintln!("largest input: {}", input.len());
    }
    let start = clock_gettime(ClockId::ThreadCPUTime);
    TARGET.check(input);
    let seconds = (clock_gettime(ClockId::ThreadCPUTime) - start).tv_sec;
    assert!(seconds < SLOWEST, "an input of {} bytes took {seconds} seconds", input.len());
});

// Half of the changes are libFuzzer's own, to bytes; half are to whole tokens and values. Neither
// kind adds much, so a few repeat a part many times.
fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    if seed.is_multiple_of(2) {
        return fuzzer_mutate(data, size, max_size);
    }
    let mutant = match seed % 512 {
        1 => Mutator::inflate(&data[..size], seed.into(), max_size),
        _ => MUTATOR.mutate(&data[..size], seed.into()),
    };
    let size = mutant.len().min(max_size);
    data[..size].copy_from_slice(&mutant[..size]);
    size
});

/// Some seeds are made by code, so libFuzzer gets them all in the folder that `FUZZ_CORPUS` names.
#[expect(clippy::expect_used, reason = "`run` makes the folder")]
fn plant_seeds() {
    let Some(folder) = std::env::var_os("FUZZ_CORPUS").map(std::path::PathBuf::from) else {
        return;
    };
    for (number, seed) in TARGET.seeds().iter().enumerate() {
        std::fs::write(folder.join(format!("seed-{number}")), seed).expect("a writable folder");
    }
}

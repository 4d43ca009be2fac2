//! What `CaptureHook::submit` costs with 4 GiB mapped and 16 MiB changed, in 4 KiB pages all over it.
//!
//!     cargo run --release --example hook_cost scratch.pm4log

use std::time::Instant;

use wavelens::{Address, CaptureHook, Queue};

const BASE: Address = Address::new(1 << 33);
const BYTES: u64 = 4 << 30;
const PAGE: u64 = 4096;
const CHANGED_PAGES: u64 = 4096;
const ROUNDS: u8 = 5;

fn offset(address: Address) -> usize {
    (address.get() - BASE.get()) as usize
}

fn measure(name: &str, hook: &mut CaptureHook, memory: &[u8], dirty: Option<&[(Address, u64)]>) {
    let read = |address, into: &mut [u8]| into.copy_from_slice(&memory[offset(address)..][..into.len()]);
    let started = Instant::now();
    hook.submit(Queue::Graphics, BASE, 0, dirty, &[], read);
    println!("{name:<12} {:10.4} ms", started.elapsed().as_secs_f64() * 1e3);
}

fn main() -> std::io::Result<()> {
    let (mut memory, mut hook) = (vec![1_u8; BYTES as usize], CaptureHook::new("hook_cost", 1013, 0));
    hook.map(BASE, BYTES);
    measure("idle", &mut hook, &memory, None);
    // Every page is resident. They hold zeros, so that the first submission does not write 4 GiB.
    memory.fill(0);
    hook.flip(None);
    hook.capture(std::env::args_os().nth(1).unwrap_or("scratch.pm4log".into()), 1);
    measure("first", &mut hook, &memory, None);
    let dirty = Vec::from_iter((0..CHANGED_PAGES).map(|page| (BASE + page * (BYTES / CHANGED_PAGES), PAGE)));
    for round in 0..2 * ROUNDS {
        dirty.iter().for_each(|&(address, bytes)| memory[offset(address)..][..bytes as usize].fill(round + 1));
        let (name, dirty) = if round < ROUNDS { ("whole search", None) } else { ("dirty list", Some(&dirty[..])) };
        measure(name, &mut hook, &memory, dirty);
    }
    hook.flip(None);
    hook.take_error().map_or(Ok(()), Err)
}

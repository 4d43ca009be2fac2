//! A benchmark: `CAPTURES="a.pm4log b.pm4log" cargo test --release translation_speed -- --ignored --nocapture`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::analysis::Program;
use crate::scene::Replayed;
use crate::translate::{Lifted, Translation, validate};

fn translate(program: &Program) -> Option<Translation> {
    let program = Arc::new(Program::analyse(&program.code, program.setup, program.settings));
    Lifted::bare(program).and_then(|lifted| lifted.translate_bare()).ok()
}

fn best_of_five(mut work: impl FnMut()) -> Duration {
    let timed = |_| {
        let started = Instant::now();
        work();
        started.elapsed()
    };
    (0..5).map(timed).min().unwrap()
}

#[test]
#[ignore = "a benchmark"]
fn translation_speed() {
    let mut programs = BTreeMap::new();
    for path in std::env::var("CAPTURES").expect("CAPTURES lists the captures").split_whitespace() {
        let replayed = Replayed::of(std::fs::read(path).unwrap());
        for program in replayed.0.journal().programs().iter().map(|record| record.program.clone()) {
            if let Some(translation) = translate(&program) {
                programs.insert(program.hash, (program, translation.listing().unwrap().text));
            }
        }
    }
    let ours = best_of_five(|| {
        programs.values().for_each(|(program, _)| drop(validate(&translate(program).unwrap().module).unwrap()));
    });
    let parsing = best_of_five(|| {
        programs.values().for_each(|(_, wgsl)| drop(validate(&naga::front::wgsl::parse_str(wgsl).unwrap()).unwrap()));
    });
    let instructions: usize = programs.values().map(|(program, _)| program.instructions.len()).sum();
    let rate = instructions as f64 / ours.as_secs_f64();
    println!("{} programs, {instructions} instructions: {ours:.1?}, {rate:.0} a second", programs.len());
    println!("naga parsing and validating their WGSL: {parsing:.1?}");
}

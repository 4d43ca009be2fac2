//! Random control flow against a model in Rust. Each program hashes the path that it takes into v1.

use std::fmt::Write;

use super::{dispatch, run};
use crate::isa::WaveSize;
use crate::refusal::RefusalKind;
use crate::scene::{Replayed, Scene};

const THREADS: u32 = 128;
/// Swaps neighbouring lanes' results, which takes wave form.
const SWAP: &str = "v_mov_b32_dpp v1, v1 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf";

fn mix(hash: u32, salt: u32) -> u32 {
    (hash ^ salt).wrapping_mul(0x9e37_79b1).rotate_right(13)
}

fn mix_text(salt: u32) -> String {
    format!("v_xor_b32 v1, {salt}, v1\nv_mul_lo_u32 v1, 0x9e3779b1, v1\nv_alignbit_b32 v1, v1, v1, 13\n")
}

/// Runs each program in both forms, and compares thread n's result with `model(n)`.
fn check(programs: &[(String, WaveSize, Vec<u32>)]) {
    let mut scene = Scene::new();
    let forms = |(text, wave, _): &(String, WaveSize, _)| {
        ["", SWAP].map(|swap| dispatch(&mut scene, &format!("{text}\n{swap}"), *wave, THREADS, &[]))
    };
    let results: Vec<_> = programs.iter().map(forms).collect();
    let mut replayed = scene.replay();
    for ((text, _, model), [plain, swapped]) in programs.iter().zip(results) {
        assert_eq!(&replayed.memory::<u32>(plain, model.len()), model, "{text}");
        let model: Vec<_> = (0..model.len()).map(|thread| model[thread ^ 1]).collect();
        assert_eq!(replayed.memory::<u32>(swapped, model.len()), model, "in wave form: {text}");
    }
}

/// Blocks that branch anywhere on a bit of a per-wave seed, until their fuel is gone.
#[test]
fn any_graph_of_scalar_branches_takes_its_path() {
    const FUEL: u32 = 24;
    let mut random = fastrand::Rng::with_seed(1);
    let programs = (0..24).map(|_| {
        let count = random.u32(3..10);
        let targets: Vec<[u32; 2]> =
            (0..count).map(|block| [random.u32(0..count), random.u32(block + 1..=count)]).collect();
        let mut text =
            format!("v_lshrrev_b32 v1, 5, v0\n{}v_readfirstlane_b32 s20, v1\ns_mov_b32 s21, {FUEL}\n", mix_text(7));
        for (block, [taken, other]) in (0..).zip(&targets) {
            write!(text, "b{block}:\n{}s_sub_u32 s21, s21, 1\n", mix_text(block)).unwrap();
            if *taken <= block {
                writeln!(text, "s_cmp_lt_i32 s21, 0\ns_cbranch_scc1 b{other}").unwrap();
            }
            writeln!(text, "s_bitcmp1_b32 s20, s21\ns_cbranch_scc1 b{taken}\ns_branch b{other}").unwrap();
        }
        writeln!(text, "b{count}:").unwrap();
        let model = |thread: u32| {
            let seed = mix(thread / 32, 7);
            let (mut hash, mut fuel, mut block) = (seed, FUEL as i32, 0);
            while let Some(&[taken, other]) = targets.get(block as usize) {
                (hash, fuel) = (mix(hash, block), fuel - 1);
                block = if (taken > block || fuel >= 0) && seed >> (fuel & 31) & 1 != 0 { taken } else { other };
            }
            hash
        };
        (text, WaveSize::Wave32, (0..THREADS).map(model).collect())
    });
    check(&programs.collect::<Vec<_>>());
}

/// The same graphs, on the group's seed, which no lane needs another for.
#[test]
fn any_graph_is_arranged_in_lane_form_too() {
    let mut random = fastrand::Rng::with_seed(2);
    let programs = (0..40).map(|_| {
        let (count, seed) = (random.u32(4..14), random.u32(..));
        let backward = |random: &mut fastrand::Rng, block| {
            if random.u32(0..3) == 0 { random.u32(0..=block) } else { random.u32(block + 1..=count) }
        };
        let targets: Vec<[u32; 2]> = (0..count).map(|block| [backward(&mut random, block), block + 1]).collect();
        // The group's id is 0, but the translator cannot know that.
        let mut text = format!("v_mov_b32 v1, v0\ns_add_u32 s20, s4, {seed}\ns_mov_b32 s21, s4\n");
        for (block, [taken, _]) in (0..).zip(&targets) {
            write!(text, "b{block}:\n{}s_add_u32 s21, s21, 1\n", mix_text(block)).unwrap();
            writeln!(
                text,
                "s_and_b32 s22, s20, 1\ns_lshr_b32 s20, s20, 1\ns_cmp_eq_u32 s22, 1\ns_cbranch_scc1 b{taken}"
            )
            .unwrap();
        }
        writeln!(text, "b{count}:\nv_add_nc_u32 v1, s21, v1").unwrap();
        let model = |thread: u32| {
            let (mut hash, mut bits, mut block, mut visited) = (thread, seed, 0, 0);
            while let Some(&[taken, other]) = targets.get(block as usize) {
                (hash, visited) = (mix(hash, block), visited + 1);
                (block, bits) = (if bits & 1 != 0 { taken } else { other }, bits >> 1);
            }
            hash.wrapping_add(visited)
        };
        (text, WaveSize::Wave32, (0..THREADS).map(model).collect())
    });
    check(&programs.collect::<Vec<_>>());
}

/// Source code whose conditions differ between lanes.
enum Statement {
    Mix(u32),
    /// On a bit of the hash.
    If(u32, Vec<Statement>, Vec<Statement>),
    /// Until a bit of the hash is set, at most three times.
    Repeat(u32, Vec<Statement>),
}

fn statements(random: &mut fastrand::Rng, depth: u32) -> Vec<Statement> {
    let statement = |_| match random.u32(0..if depth == 0 { 1 } else { 4 }) {
        0 => Statement::Mix(random.u32(..)),
        1 => Statement::Repeat(random.u32(0..32), statements(random, depth - 1)),
        _ => Statement::If(random.u32(0..32), statements(random, depth - 1), statements(random, depth - 1)),
    };
    (0..1 + depth % 2).map(statement).collect()
}

fn evaluate(statements: &[Statement], hash: u32) -> u32 {
    statements.iter().fold(hash, |mut hash, statement| match statement {
        Statement::Mix(salt) => mix(hash, *salt),
        Statement::If(bit, yes, no) => evaluate(if hash >> bit & 1 != 0 { yes } else { no }, hash),
        Statement::Repeat(bit, body) => {
            for _ in 0..3 {
                hash = evaluate(body, hash);
                if hash >> bit & 1 != 0 {
                    break;
                }
            }
            hash
        }
    })
}

/// As compilers write it, for wave64.
fn compile(statements: &[Statement], depth: u32, text: &mut String) {
    let test = |bit: &u32| format!("v_bfe_u32 v2, v1, {bit}, 1\nv_cmp_eq_u32 vcc, 1, v2");
    let (saved, trips) = (format!("s[{}:{}]", 20 + 4 * depth, 21 + 4 * depth), format!("s{}", 22 + 4 * depth));
    for statement in statements {
        let label = format!("l{}", text.len());
        match statement {
            Statement::Mix(salt) => text.push_str(&mix_text(*salt)),
            Statement::If(bit, yes, no) => {
                writeln!(text, "{}\ns_and_saveexec_b64 {saved}, vcc\ns_xor_b64 {saved}, exec, {saved}", test(bit))
                    .unwrap();
                // Compilers leave the branch out round a short arm.
                if bit % 4 != 0 {
                    writeln!(text, "s_cbranch_execz {label}_else").unwrap();
                }
                compile(yes, depth + 1, text);
                writeln!(text, "{label}_else:\ns_andn2_saveexec_b64 {saved}, {saved}\ns_cbranch_execz {label}_end")
                    .unwrap();
                compile(no, depth + 1, text);
                writeln!(text, "{label}_end:\ns_or_b64 exec, exec, {saved}").unwrap();
            }
            Statement::Repeat(bit, body) => {
                writeln!(text, "s_mov_b64 {saved}, exec\ns_mov_b32 {trips}, 2\n{label}:").unwrap();
                compile(body, depth + 1, text);
                writeln!(text, "{}\ns_andn2_b64 exec, exec, vcc\ns_cbranch_execz {label}_end", test(bit)).unwrap();
                writeln!(
                    text,
                    "s_sub_u32 {trips}, {trips}, 1\ns_cbranch_scc0 {label}\n{label}_end:\ns_mov_b64 exec, {saved}"
                )
                .unwrap();
            }
        }
    }
}

#[test]
fn lanes_that_diverge_each_take_their_own_path() {
    let mut random = fastrand::Rng::with_seed(3);
    let programs = (0..10).map(|_| {
        let source = statements(&mut random, 3);
        let mut text = format!("v_mov_b32 v1, v0\n{}", mix_text(1));
        compile(&source, 0, &mut text);
        (text, WaveSize::Wave64, (0..THREADS).map(|thread| evaluate(&source, mix(thread, 1))).collect())
    });
    check(&programs.collect::<Vec<_>>());
}

#[test]
fn a_hundred_nested_branches_run() {
    let opens = (0..100)
        .map(|depth| format!("v_cmpx_lt_u32 {depth}, v0\ns_cbranch_execz end{depth}\nv_add_nc_u32 v1, 1, v1\n"));
    let closes = (0..100).rev().map(|depth| format!("v_add_nc_u32 v1, 256, v1\nend{depth}:\n"));
    let text = format!(
        "v_mov_b32 v1, 0\ns_mov_b32 s20, exec_lo\n{}s_mov_b32 exec_lo, s20",
        opens.chain(closes).collect::<String>()
    );
    let expected: Vec<_> = (0..THREADS).map(|thread| thread.min(100) + if thread >= 100 { 25600 } else { 0 }).collect();
    assert_eq!(run(Scene::new(), &text, THREADS, &[]), expected);
}

#[test]
fn a_chain_of_ten_thousand_dependent_instructions_runs() {
    let text = format!("v_mov_b32 v1, 0\n{}", "v_add_nc_u32 v1, v0, v1\nv_xor_b32 v1, 5, v1\n".repeat(5000));
    let expected: Vec<_> = (0..8).map(|thread| (0..5000).fold(0, |sum, _| (sum + thread) ^ 5)).collect();
    assert_eq!(run(Scene::new(), &text, 8, &[]), expected);
    assert!(
        super::lift(&format!("{text}\n{}", super::STORE_V1), 8).unwrap().translate_bare().unwrap().listing().is_ok()
    );
}

#[test]
fn an_endless_loop_is_cut_and_reported() {
    let mut scene = Scene::new();
    dispatch(&mut scene, "again:\ns_cmp_eq_u32 s4, 0\ns_cbranch_scc1 again", WaveSize::Wave32, 8, &[]);
    scene.end_frame(None);
    let kinds: Vec<_> = Replayed::of(scene.finish()).refusals().iter().map(|refusal| refusal.kind).collect();
    assert_eq!(kinds, [RefusalKind::LoopBound]);
}

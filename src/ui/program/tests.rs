//! The shader panels, driven through the whole window.

use std::path::Path;

use egui::{Key, Modifiers};
use egui_kittest::kittest::Queryable;

use super::*;
use crate::capture::{Address, EventId};
use crate::isa::{WaveSize, assemble};
use crate::replay::query::MemoryQuery;
use crate::scene::{Scene, descriptors};
use crate::ui::Start;
use crate::ui::command::Command;
use crate::ui::harness::TestWindow;
use crate::ui::panels::PanelId;

/// A dispatch that stores 7 in each of `count` words, each through a descriptor of its own.
fn stores(count: u32) -> (TestWindow, Address) {
    let store = "s_add_u32 s0, s0, 4; buffer_store_dword v1, off, s[0:3], 0; ";
    let (window, output) = dispatch(&store.repeat(count as usize));
    (window, output + 4 * u64::from(count))
}

/// Runs `body` once, with 7 in v1 and the descriptor of one word in s[0:3].
fn dispatch(body: &str) -> (TestWindow, Address) {
    let mut scene = Scene::new();
    let output = scene.allocate(4096);
    let text = format!("v_mov_b32 v1, 7; {body}s_endpgm");
    scene.compute_program(&text, WaveSize::Wave32, [1, 1, 1], &descriptors::raw(output, 4));
    scene.dispatch([1, 1, 1]);
    scene.end_frame(None);
    (TestWindow::on_capture(scene.finish()), output)
}

fn word_at(window: &mut TestWindow, address: Address) -> u8 {
    let query = MemoryQuery { event: EventId(0), start: address, rows: 1, row_bytes: 1, by_descriptor: false };
    window.ask(query).rows[0].bytes.as_ref().unwrap()[0]
}

fn on_dumps(files: &[(&str, &str)], open: impl AsRef<Path>) -> TestWindow {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        std::fs::write(folder.path().join(name), bytemuck::cast_slice(&assemble(text, WaveSize::Wave32))).unwrap();
    }
    let window = TestWindow::start(Start::Path(folder.path().join(open)));
    assert!(!window.state().bench.file.shared.dumps.is_empty());
    window
}

fn selected_offset(window: &mut TestWindow) -> Option<u32> {
    window.with(|cx| cx.offset().or(OpenDumps::selected(cx).1)).map(|offset| offset.0)
}

#[test]
fn a_refusal_leads_to_its_cause_in_two_clicks_and_runs_once_the_limit_is_raised() {
    let (mut window, last_word) = stores(70);
    assert_eq!(word_at(&mut window, last_word), 0);
    window.click("Show the cause");
    assert!(window.shows("the program needs 70 buffer slots (70 computed), and the limit is 64"));
    window.click("69 slots not shared because a register is written between the accesses");
    assert!(window.shows("Definitions of s[0:3] at 0x0014") && window.shows("unknown result"));
    window.click("Refusals");
    window.click("Raise the limit to 70");
    assert!(window.shows("Nothing was refused"));
    assert_eq!(word_at(&mut window, last_word), 7);
}

#[test]
fn without_sharing_the_program_is_refused_and_its_slots_bind_one_range() {
    let (mut window, output) =
        dispatch(&format!("s_add_u32 s0, s0, 0; {}", "buffer_store_dword v1, off, s[0:3], 0; ".repeat(70)));
    window.show(PanelId::Slots);
    assert!(window.shows("1 of 64"));
    window.click("Sharing");
    assert_eq!(word_at(&mut window, output), 0);
    window.show(PanelId::Refusals);
    assert!(window.shows("70 slots bound the same 4 B at"));
    assert!(window.copied_by(|window| window.click("Copy report")).contains("1 with sharing on, 70 with it off"));
    window.click("Sharing");
    assert_eq!(word_at(&mut window, output), 7);
}

#[test]
fn the_slots_panel_shows_the_range_that_each_slot_bound() {
    let (mut window, last_word) = stores(2);
    window.show(PanelId::Slots);
    assert!(window.shows("2 of 64") && window.shows(&last_word.to_string()));
}

#[test]
fn the_grid_lists_the_writes_and_accesses_of_the_block() {
    let (mut window, _) = stores(2);
    window.show(PanelId::RegisterWrites);
    assert!(window.shows("Known at entry"));
    let count = |window: &TestWindow, label| window.query_all_by_label(label).count();
    // Once in the code, and once more in the grid if it touches a scalar register.
    assert_eq!(count(&window, "0x0004 s_add_u32 s0, s0, 4"), 2);
    assert_eq!(count(&window, "0x0000 v_mov_b32_e32 v1, 7"), 1);
}

#[test]
fn a_no_op_changes_the_replay_until_it_is_reverted() {
    let (mut window, last_word) = stores(1);
    window.show(PanelId::Shader);
    window.right_click("0x0000 v_mov_b32_e32 v1, 7");
    window.click("Turn into a no-op");
    assert!(window.shows("This program runs with 1 no-op."));
    assert_eq!(word_at(&mut window, last_word), 0);
    window.click("Compare before and after");
    assert!(window.shows("1 of 1 word differ") && window.shows("00000007"));
    window.click("Close window");
    window.click("Revert");
    assert_eq!(word_at(&mut window, last_word), 7);
}

#[test]
fn a_no_op_is_not_offered_for_a_jump() {
    let mut window = on_dumps(&[("a.bin", "s_nop 1; s_setpc_b64 s[0:1]")], "a.bin");
    window.right_click("0x0004 s_setpc_b64");
    assert!(window.shows("Copy the instruction") && !window.shows("Turn into a no-op"));
    window.press(Modifiers::NONE, Key::Escape);
    window.click("0x0004 s_setpc_b64");
    window.click("Run the selected instruction as a no-op");
    assert!(window.with(|cx| cx.setup().no_ops.is_empty()));
    let window = on_dumps(&[("a.bin", "s_rfe_b64 s[0:1]")], "a.bin");
    assert!(window.shows("to see where it goes") && !window.shows("Turn it into a no-op"));
}

#[test]
fn edited_wgsl_is_checked_and_then_replayed() {
    let (mut window, last_word) = stores(1);
    window.show(PanelId::Shader);
    window.click("Edit the WGSL");
    let text = window.get_by_label("WGSL text").value().unwrap();
    let retype = |window: &mut TestWindow, text: &str| {
        window.get_by_label("WGSL text").focus();
        window.settle();
        window.press(Modifiers::COMMAND, Key::A);
        window.type_text(text);
    };
    retype(&mut window, &text.replace("7u", "seven"));
    assert!(window.shows("no definition in scope for identifier: `seven`"));
    retype(&mut window, &text.replace(" 7u)", " 9u)"));
    window.click("Apply");
    assert_eq!(word_at(&mut window, last_word), 9);
}

#[test]
fn an_instruction_and_its_wgsl_select_each_other() {
    let text = "s_nop 0; v_mul_lo_u32 v1, v0, 12345; s_nop 1; buffer_store_dword v1, v0, s[0:3], 0 offen; s_endpgm";
    let mut window = on_dumps(&[("a.bin", text)], "a.bin");
    window.click("0x0004 v_mul_lo_u32");
    assert!(!window.shows("none from this instruction"));
    window.click("0x0010 s_nop 1");
    assert!(window.shows("none from this instruction"));
    window.click("12345u");
    assert_eq!(selected_offset(&mut window), Some(4));
}

#[test]
fn branches_are_links_and_blocks_fold() {
    let mut window = on_dumps(&[("a.bin", "s_nop 1; top:; s_nop 2; s_cbranch_scc1 top; s_endpgm")], "a.bin");
    window.click("0x0000 s_nop 1");
    window.click("→ B1");
    assert_eq!(selected_offset(&mut window), Some(4));
    window.command(Command::Back);
    assert_eq!(selected_offset(&mut window), Some(0));
    window.click("Fold all blocks");
    assert!(!window.shows("s_nop 2"));
    window.click("Graph");
    window.click("Node B1, loop header");
    assert!(window.shows("0x0004 s_nop 2") && !window.shows("s_nop 1"));
}

#[test]
fn search_reaches_the_end_of_a_long_program_and_only_lines_in_view_are_laid_out() {
    let mut window = on_dumps(&[("a.bin", ".rept 50000; s_nop 0; .endr; s_sleep 3; s_endpgm")], "a.bin");
    window.get_by_label("Find in code").focus();
    window.settle();
    window.type_text("S_SLEEP");
    assert_eq!(selected_offset(&mut window), Some(200_000));
    assert!(window.shows("0x30d40 s_sleep 3"));
    assert!(window.query_all_by_label_contains("s_nop 0").count() < 60);
}

#[test]
fn a_folder_has_a_census_and_each_dump_its_own_setup() {
    let files = [("0001_new_shader_ps_ab.bin", "s_endpgm"), ("exec_cs_80.bin", "s_nop 0; s_trap 2; s_endpgm")];
    let mut window = on_dumps(&files, "");
    assert!(window.shows("Stage, assumed") && window.shows("wave64, 1 instruction"));
    window.click("wave32");
    assert!(window.shows("wave32, 1 instruction"));
    window.show(PanelId::Census);
    assert!(window.shows("1 of 2 programs clear") && window.shows("s_trap"));
    window.show(PanelId::Refusals);
    window.click("0x0004");
    assert_eq!(window.with(|cx| OpenDumps::selected(cx)), (ProgramId(1), Some(CodeOffset(4))));
}

#[test]
fn the_ir_stands_beside_the_code_and_selects_its_instructions() {
    let text = "s_nop 0; v_mul_lo_u32 v1, v0, 12345; buffer_store_dword v1, v0, s[0:3], 0 offen; s_endpgm";
    let mut window = on_dumps(&[("a.bin", text)], "a.bin");
    let line = window.with(|cx| {
        let source = cx.shared.dumps.source().unwrap();
        let ir = &source.as_ref().as_ref().unwrap().ir;
        ir.text[ir.lines[ir.first_line_of(CodeOffset(4)).unwrap()].0.clone()].to_owned()
    });
    assert!(!window.shows(&line));
    window.click("IR");
    window.click(&line);
    assert_eq!(selected_offset(&mut window), Some(4));
}

#[test]
fn a_comparison_lists_every_word_that_differs() {
    let (mut window, _) = stores(16);
    window.show(PanelId::Shader);
    window.right_click("0x0000 v_mov_b32_e32 v1, 7");
    window.click("Turn into a no-op");
    window.click("Compare before and after");
    let csv = window.copied_by(|window| window.click("Copy differences as CSV"));
    assert_eq!(csv.lines().filter(|line| line.ends_with("00000007,00000000")).count(), 16);
}

#[test]
fn a_folder_counts_identical_dumps_once_and_takes_one_setup_for_all() {
    let files = [("a_cs.bin", "s_endpgm"), ("b_cs.bin", "s_endpgm"), ("c_hs.bin", "s_trap 2; s_endpgm")];
    let mut window = on_dumps(&files, "");
    assert!(window.shows("1 of 2 programs clear") && window.shows("1 identical dump counted once"));
    let programs = window.copied_by(|window| window.click("Copy programs as CSV"));
    assert!(programs.contains("c_hs.bin,refused,hs") && programs.contains(",b_cs.bin"), "{programs}");
    window.click("Set for all dumps");
    window.click("wave64");
    window.go(Link::Program(ProgramId(1)));
    assert!(window.shows("wave64, 2 instructions"));
    window.command(Command::Undo);
    assert!(window.shows("wave32, 2 instructions"));
}

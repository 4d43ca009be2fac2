//! Textures, the texture viewer, Pipelines, Residency and What if.

use egui::{Key, Modifiers};

use super::{pick, selected, window};
use crate::capture::EventId;
use crate::gpu::policy::TextureId;
use crate::ui::command::Command;
use crate::ui::harness::TestWindow;
use crate::ui::link::Link;
use crate::ui::panels::PanelId;

fn column(csv: &str, title: &str) -> Vec<String> {
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    let index = reader.headers().unwrap().iter().position(|header| header == title).unwrap();
    reader.records().map(|record| record.unwrap()[index].to_owned()).collect()
}

/// With a budget of one of its textures, the capture drains whenever it binds the other.
fn thrashing() -> TestWindow {
    let mut window = window();
    window.with(|cx| cx.change_setup(|setup| setup.texture_budget = 256));
    window
}

#[test]
fn the_texture_table_follows_the_selected_event_and_sorts_and_filters() {
    let mut window = window();
    window.show(PanelId::Textures);
    let names = |window: &mut TestWindow| column(&window.copied_by(|it| it.click("Copy textures as CSV")), "Texture");
    assert!(window.shows("512 B of 256 MiB"));
    assert_eq!(names(&mut window), ["water", "grass"]);
    window.click("Sampler");
    assert_eq!(names(&mut window), ["grass", "water"]);
    window.command(Command::FirstEvent);
    assert!(window.shows("256 B of 256 MiB"));
    assert_eq!(names(&mut window), ["water"]);
    window.click("Whole capture");
    window.click("Filter textures");
    window.type_text("clamp");
    assert_eq!(names(&mut window), ["grass"]);
}

#[test]
fn a_typed_pipeline_limit_replays_and_the_drain_says_what_it_cost() {
    let mut window = window();
    window.show(PanelId::Pipelines);
    assert!(window.shows("3 of 512") && window.shows("new texture in slot 0"));
    window.click("Pipeline limit");
    window.press(Modifiers::COMMAND, Key::A);
    window.type_text("2");
    window.press(Modifiers::NONE, Key::Enter);
    assert!(window.shows("1 of 2"));
    window.go(Link::Drain(EventId(2)));
    assert!(window.shows("found the cache full at 2 pipelines") && window.shows("of which 2 pipelines and 0 textures"));
}

#[test]
fn thrash_is_named_with_a_budget_that_stops_it() {
    let mut window = thrashing();
    window.command(Command::FirstEvent);
    window.command(Command::RunToDrain);
    assert_eq!(selected(&window), 1);
    window.show(PanelId::Residency);
    assert!(window.shows("Thrash:") && window.shows("Lifetime of grass"));
    window.click("Use that budget");
    assert!(!window.shows("Thrash:"));
    assert_eq!(window.with(|cx| cx.journal.residency.counts_at(EventId(8)).texture_uploads), 2);
}

#[test]
fn the_policy_in_use_is_predicted_as_it_was_replayed() {
    let mut window = thrashing();
    window.show(PanelId::WhatIf);
    let csv = window.copied_by(|window| {
        window.right_click("(in use)");
        window.click("Copy table as CSV");
    });
    let replayed = window.with(|cx| cx.journal.residency.counts_at(EventId(8)).uploaded_bytes);
    let predicted = column(&csv, "Bytes uploaded");
    assert_eq!((replayed, &*predicted[0], &*predicted[4]), (6 * 256, "1536", "512"));
    window.click("Measure");
    assert!(window.shows("Median frame"));
}

#[test]
fn the_viewer_says_how_two_keys_differ_and_who_bound_them() {
    let mut window = window();
    window.go(Link::Texture(TextureId(0)));
    window.go(Link::Texture(TextureId(1)));
    assert!(window.shows("ClampToEdge, ClampToEdge, ClampToEdge against Repeat") && !window.shows("8×8 against"));
    assert!(window.shows("Bound by 3 events") && window.shows("Event 7"));
}

#[test]
fn a_replaced_texture_is_drawn_until_it_is_restored() {
    let (mut window, folder) = (window(), tempfile::tempdir().unwrap());
    let path = folder.path().join("yellow.png");
    image::RgbaImage::from_pixel(2, 2, image::Rgba([255, 255, 0, 255])).save(&path).unwrap();
    pick(&mut window, [14, 14]);
    let mut after = |button, path: Option<&std::path::Path>| {
        window.go(Link::Texture(TextureId(1)));
        window.click(button);
        path.into_iter().for_each(|path| window.answer_prompt(path));
        window.remove_cursor();
        window.show(PanelId::Output);
        window.shows("14, 14: 1.000 1.000 0.000")
    };
    assert!(after("Replace with a PNG…", Some(&path)));
    assert!(!after("Restore the original", None));
}

//! Textures, the texture viewer, Pipelines, Residency and What if.

use egui::{Key, Modifiers};
use egui_kittest::kittest::{NodeT, Queryable};

use super::{pick, selected, window};
use crate::capture::EventId;
use crate::gpu::policy::TextureId;
use crate::pm4::{Filter, Format, MipFilter, Wrap};
use crate::replay::query::ColourQuery;
use crate::scene::{Scene, descriptors, programs, shape};
use crate::ui::Start;
use crate::ui::command::Command;
use crate::ui::context::PanelContext;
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
    window.click("The pipeline limit");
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
    assert_eq!(column(&csv, "Peak memory"), ["256", "512", "256", "256", "512"]);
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

#[test]
fn the_budget_field_takes_units_and_says_what_it_cannot_read() {
    let mut window = window();
    window.show(PanelId::Textures);
    let mut budget_after = |text| {
        window.click("The texture budget");
        window.press(Modifiers::COMMAND, Key::A);
        window.type_text(text);
        window.press(Modifiers::NONE, Key::Enter);
        window.with(|cx| cx.setup().texture_budget)
    };
    assert_eq!(["1 MiB", "300 b", "2", "lots"].map(&mut budget_after), [1 << 20, 300, 2 << 20, 2 << 20]);
    assert!(window.shows("The texture budget is unchanged: \"lots\" is not a size"));
}

#[test]
fn residency_lists_the_culprit_first_and_shows_what_filled_the_table_at_a_drain() {
    let mut scene = Scene::new();
    scene.target(Format::RGBA8, 4, 4);
    let textures = [("once", 16), ("small", 4), ("culprit", 8)].map(|(name, side)| {
        let texture = scene.texture(shape(Format::RGBA8, side, side), &[vec![1; (4 * side * side) as usize]]);
        scene.label(texture.base, name);
        texture
    });
    for index in [0, 1, 2, 1, 2] {
        let sampler = descriptors::sampler(Wrap::Repeat, Filter::Nearest, MipFilter::BaseLevel);
        scene.pixel_program(programs::SAMPLE_2D, &descriptors::sampled(&textures[index], sampler));
        scene.draw_quad();
    }
    let mut window = TestWindow::on_capture(scene.finish());
    window.with(|cx| cx.change_setup(|setup| setup.texture_budget = 1));
    window.show(PanelId::Residency);
    let rows = |window: &TestWindow| {
        let rows = window.query_all_by_label_contains("Lifetime of ");
        Vec::from_iter(rows.map(|row| row.accesskit_node().label().unwrap().replace("Lifetime of ", "")))
    };
    assert_eq!(rows(&window), ["culprit", "small", "once"]);
    window.click("Sort by");
    window.click("Size");
    assert_eq!(rows(&window), ["once", "culprit", "small"]);
    window.click("Filter lifetimes");
    window.type_text("4x4");
    assert_eq!(rows(&window), ["small"]);
    window.go(Link::Drain(EventId(1)));
    assert!(window.shows("before the drain at event 1") && window.shows("Treemap of 1 KiB"));
}

#[test]
fn a_texture_has_one_name_in_panels_and_notes_and_a_drain_separates_its_links() {
    let mut scene = Scene::new();
    scene.target(Format::RGBA8, 4, 4);
    for texel in 0..4 {
        let texture = scene.texture(shape(Format::RGBA8, 1, 1), &[[texel; 4]]);
        let sampler = descriptors::sampler(Wrap::Repeat, Filter::Nearest, MipFilter::BaseLevel);
        scene.pixel_program(programs::SAMPLE_2D, &descriptors::sampled(&texture, sampler));
        scene.draw_quad();
    }
    let names = |cx: &mut PanelContext| {
        let link = Link::Texture(TextureId(1));
        (cx.name(&link), cx.shared.document.annotations().describe(link.subject(cx.journal).unwrap(), cx.journal))
    };
    assert_eq!(window().with(names), ("grass".to_owned(), "Texture grass".to_owned()));
    let mut window = TestWindow::on_capture(scene.finish());
    let (in_panels, in_notes) = window.with(names);
    assert_eq!(in_panels, in_notes);
    window.with(|cx| cx.change_setup(|setup| setup.texture_budget = 12));
    window.go(Link::Drain(EventId(3)));
    assert_eq!([",", "and 1 more"].map(|label| window.query_all_by_label(label).count()), [2, 2]);
}

#[test]
fn a_session_keeps_hidden_draws_and_replaced_textures_and_its_report_names_them() {
    let (mut window, folder) = (window(), tempfile::tempdir().unwrap());
    let [png, bundle, report] = ["yellow.png", "a.session.zip", "a.md"].map(|name| folder.path().join(name));
    image::RgbaImage::from_pixel(2, 2, image::Rgba([255, 255, 0, 255])).save(&png).unwrap();
    window.press(Modifiers::NONE, Key::H);
    window.go(Link::Texture(TextureId(1)));
    window.click("Replace with a PNG…");
    window.answer_prompt(&png);
    let corner = |window: &TestWindow| {
        window.ask(ColourQuery { at: Some(EventId(2).into()), address: None }).unwrap().unwrap().texel(0, 0)
    };
    let undone = [Command::Undo, Command::Undo, Command::Redo, Command::Redo].map(|command| {
        window.command(command);
        corner(&window)
    });
    let [green, red, yellow] = [[0.0, 1.0, 0.0, 1.0], [1.0, 0.0, 0.0, 1.0], [1.0, 1.0, 0.0, 1.0]];
    assert_eq!(undone, [green, red, green, yellow]);
    window.command(Command::SaveBundle);
    window.answer_prompt(&bundle);
    std::fs::remove_file(png).unwrap();

    let mut window = TestWindow::start(Start::Path(bundle));
    assert_eq!(corner(&window), yellow);
    window.command(Command::Report);
    window.answer_prompt(&report);
    let report = std::fs::read_to_string(report).unwrap();
    assert!(report.contains("- Hidden events: 2\n") && report.contains("- Replaced: Texture grass\n"));
}

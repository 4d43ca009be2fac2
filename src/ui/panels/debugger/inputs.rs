//! The user data and the memory that a dump is stepped from.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use egui::{ScrollArea, Ui};

use crate::capture::Address;
use crate::interpret::BareLaunch;
use crate::refusal::Stage;
use crate::session::{Debugging, StoredBytes};
use crate::shader::Dump;
use crate::ui::context::PanelContext;
use crate::ui::format;
use crate::ui::program::{ViewedProgram, code};
use crate::ui::widgets::{self, FilePrompt, Icon};
use crate::units;

/// The session holds the bytes.
const MAX_FILE_BYTES: u64 = 16 << 20;
/// A longer range is not offered as text.
const MAX_TYPED_BYTES: usize = 1024;
const WORDS_HINT: &str = "Words in hex, or floats such as 0.5";

#[derive(Default)]
pub struct InputsView {
    address: String,
    prompt: Option<(FilePrompt, Destination)>,
}

#[derive(Clone, Copy)]
enum Destination {
    UserData,
    Memory(Address),
}

/// `viewed` is the program of `dump`.
pub fn launch(viewed: &ViewedProgram, dump: &Dump, debugging: &Debugging) -> BareLaunch {
    let code = (BareLaunch::CODE, Arc::new(bytemuck::cast_slice(&dump.words).to_vec()));
    let given = debugging.memory.iter().map(|(&address, bytes)| (address, bytes.0.clone()));
    BareLaunch {
        program: viewed.program.clone(),
        user_data: debugging.user_data.clone(),
        memory: [code].into_iter().chain(given).collect(),
        zeros_elsewhere: debugging.zeros_elsewhere,
    }
}

impl InputsView {
    pub fn show(&mut self, ui: &mut Ui, cx: &mut PanelContext, viewed: &ViewedProgram, debugging: &Debugging) {
        let mut given = None;
        ScrollArea::vertical().id_salt("inputs").auto_shrink(false).show(ui, |ui| {
            widgets::section(ui, &format!("User data, from s{}", viewed.program.setup.first_user_sgpr));
            ui.horizontal(|ui| {
                let typed = words_field(ui, "User data", bytemuck::cast_slice(&debugging.user_data));
                given = typed.map(|words| (Destination::UserData, words));
                if widgets::icon_button(ui, Icon::FolderOpen, "Load the user data from a file").clicked() {
                    self.prompt = Some((FilePrompt::open("Load user data: raw words"), Destination::UserData));
                }
            });
            widgets::section(ui, "Memory");
            given = ranges(ui, debugging).or(self.new_range(ui, cx)).or(given.take());
            let mut zeros = debugging.zeros_elsewhere;
            if ui.checkbox(&mut zeros, "All other memory holds zeros").changed() {
                cx.change_setup(|setup| setup.change_debugging(viewed.program.hash, |it| it.zeros_elsewhere = zeros));
            }
            ui.weak(match viewed.program.setup.stage {
                Stage::Compute => "The program runs as one group of 64 threads.",
                Stage::Pixel => "The program runs for the quad at 0, 0, with all attributes 0.",
                _ => "The program runs for one triangle, with the vertex indices 0, 1 and 2.",
            });
        });
        let loaded = FilePrompt::chosen(&mut self.prompt, ui.ctx());
        let read =
            |(to, path): (_, std::path::PathBuf)| (to, read(&path).map_err(|it| format!("{}: {it}", path.display())));
        if let Some((to, bytes)) = loaded.map(read).or(given)
            && let Err(problem) = bytes.and_then(|bytes| store(cx, viewed, to, bytes))
        {
            cx.error(format!("The inputs are unchanged: {problem}."));
        }
    }

    fn new_range(&mut self, ui: &mut Ui, cx: &mut PanelContext) -> Option<(Destination, Result<Vec<u8>, String>)> {
        let row = ui.horizontal(|ui| {
            let field = egui::TextEdit::singleline(&mut self.address).font(egui::TextStyle::Monospace).margin(3);
            ui.add(field.hint_text("Address").desired_width(120.0)).accessible_name("New address");
            let typed = words_field(ui, "New words", &[]);
            let loads = widgets::icon_button(ui, Icon::FolderOpen, "Load a file at this address").clicked();
            if typed.is_none() && !loads {
                return None;
            }
            let address =
                units::number(&self.address).map_err(|problem| cx.error(format!("The address {problem}."))).ok()?;
            let to = Destination::Memory(Address::new(address));
            self.prompt = loads.then(|| (FilePrompt::open(format!("Load raw bytes at {address:#x}")), to));
            self.address.clear();
            typed.map(|words| (to, words))
        });
        row.inner
    }
}

/// Lists the memory that has been given. A range that is changed to no bytes is removed.
fn ranges(ui: &mut Ui, debugging: &Debugging) -> Option<(Destination, Result<Vec<u8>, String>)> {
    let mut given = None;
    for (&address, StoredBytes(bytes)) in &debugging.memory {
        ui.horizontal(|ui| {
            ui.label(code(address));
            let typed = match bytes.len() <= MAX_TYPED_BYTES && bytes.len().is_multiple_of(4) {
                true => words_field(ui, &format!("Words at {address}"), bytes),
                false => {
                    ui.weak(format::bytes(bytes.len() as u64));
                    None
                }
            };
            let removed = widgets::icon_button(ui, Icon::X, "Remove this memory").clicked().then_some(Ok(Vec::new()));
            given = removed.or(typed).map(|bytes| (Destination::Memory(address), bytes)).or(given.take());
        });
    }
    given
}

fn words_field(ui: &mut Ui, name: &str, bytes: &[u8]) -> Option<Result<Vec<u8>, String>> {
    let words: Vec<_> = bytes.as_chunks().0.iter().map(|&word| format!("{:08x}", u32::from_le_bytes(word))).collect();
    let width = (ui.available_width() - 44.0).max(80.0);
    widgets::text_field(ui, name, &words.join(" "), WORDS_HINT, width).1.map(|text| parse_words(&text))
}

fn parse_words(text: &str) -> Result<Vec<u8>, String> {
    let word = |token: &str| {
        let hex = || u32::from_str_radix(token.trim_start_matches("0x").trim_start_matches("0X"), 16).ok();
        let word = if token.contains('.') { token.parse().ok().map(f32::to_bits) } else { hex() };
        word.map(u32::to_le_bytes).ok_or_else(|| format!("{token:?} is neither a word in hex nor a float with a point"))
    };
    let tokens = text.split(|letter: char| letter.is_whitespace() || letter == ',').filter(|token| !token.is_empty());
    tokens.map(word).collect::<Result<Vec<_>, _>>().map(Vec::into_flattened)
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    if !path.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    if File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("it is larger than {}", format::bytes(MAX_FILE_BYTES))));
    }
    Ok(bytes)
}

fn store(cx: &mut PanelContext, viewed: &ViewedProgram, to: Destination, bytes: Vec<u8>) -> Result<(), String> {
    let most = usize::from(viewed.program.setup.user_sgprs);
    if matches!(to, Destination::UserData) && (bytes.len() > 4 * most || !bytes.len().is_multiple_of(4)) {
        return Err(format!("the user data has {} bytes, and the program takes up to {most} whole words", bytes.len()));
    }
    let change = |debugging: &mut Debugging| match to {
        Destination::UserData => {
            debugging.user_data = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
        }
        Destination::Memory(address) if bytes.is_empty() => _ = debugging.memory.remove(&address),
        Destination::Memory(address) => _ = debugging.memory.insert(address, bytes.into()),
    };
    cx.change_setup(|setup| setup.change_debugging(viewed.program.hash, change));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_typed_in_hex_or_as_floats() {
        let words = [0x10, 0xdead_beef, 0.5f32.to_bits(), (-2f32).to_bits()];
        assert_eq!(parse_words(" 10, 0xDEADBEEF\n0.5 -2.").unwrap(), bytemuck::cast_slice::<u32, u8>(&words));
        assert!(parse_words("100000000").is_err() && parse_words("s0").is_err());
    }
}

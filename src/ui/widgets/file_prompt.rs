//! Asks for a path: typed, dropped, or picked in the system's dialog.
//!
//! Without a desktop portal the system's dialog answers as if it were cancelled, so it is never the only way.

use std::path::PathBuf;

use egui::{Key, TextEdit, Ui};

use super::{notice, primary_button, right_aligned};
use crate::replay::Job;
use crate::ui::answer;
use crate::ui::theme::Tone;

#[derive(Clone, Copy, PartialEq, Eq)]
enum PromptPurpose {
    Open,
    Save,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Prompted {
    Waiting,
    Cancelled,
    Chosen(PathBuf),
}

pub struct FilePrompt {
    purpose: PromptPurpose,
    title: String,
    typed: String,
    problem: Option<String>,
    /// The user has been told that the typed file exists.
    warned_of_replacing: bool,
    wants_focus: bool,
    dialog: Option<Job<Option<PathBuf>>>,
}

impl FilePrompt {
    /// Asks for a file or folder that exists.
    pub fn open(title: impl Into<String>) -> Self {
        Self {
            purpose: PromptPurpose::Open,
            title: title.into(),
            typed: String::new(),
            problem: None,
            warned_of_replacing: false,
            wants_focus: true,
            dialog: None,
        }
    }

    /// Asks where to write, and asks again before a file would be replaced.
    pub fn save(title: impl Into<String>, suggestion: impl Into<PathBuf>) -> Self {
        let suggestion = suggestion.into();
        let typed = std::path::absolute(&suggestion).unwrap_or(suggestion).display().to_string();
        Self { purpose: PromptPurpose::Save, typed, ..Self::open(title) }
    }

    /// Call on every pass until it stops answering [`Prompted::Waiting`].
    pub fn show(&mut self, ctx: &egui::Context) -> Prompted {
        if let Some(path) = self.picked() {
            return Prompted::Chosen(path);
        }
        if let Some(file) = ctx.input_mut(|input| input.raw.dropped_files.pop()) {
            self.typed = file.path().display().to_string();
            self.warned_of_replacing = false;
            return self.accept();
        }
        let modal = super::modal(ctx, "file prompt").show(ctx, |ui| self.contents(ui));
        if modal.should_close() { Prompted::Cancelled } else { modal.inner }
    }

    /// Shows the prompt in `slot`, if there is one. Once a path is chosen, it returns what was kept with the prompt.
    pub fn chosen<T>(slot: &mut Option<(Self, T)>, ctx: &egui::Context) -> Option<(T, PathBuf)> {
        let prompted = slot.as_mut()?.0.show(ctx);
        let (_, kept) = slot.take_if(|_| prompted != Prompted::Waiting)?;
        if let Prompted::Chosen(path) = prompted { Some((kept, path)) } else { None }
    }

    fn contents(&mut self, ui: &mut Ui) -> Prompted {
        ui.set_width(520.0);
        ui.heading(&self.title);
        ui.weak("Type a path, drop a file on the window, or browse.");
        let field = TextEdit::singleline(&mut self.typed).desired_width(f32::INFINITY).margin(6).show(ui);
        let response = field.response.response.accessible_name("Path");
        if std::mem::take(&mut self.wants_focus) {
            response.request_focus();
            let mut state = field.state;
            state.cursor.set_char_range(Some(egui::text::CCursorRange::select_all(&field.galley)));
            state.store(ui.ctx(), response.id);
        }
        if response.changed() {
            (self.problem, self.warned_of_replacing) = (None, false);
        }
        if let Some(problem) = &self.problem {
            notice(ui, Tone::Warning, |ui| ui.label(problem));
        }
        ui.add_space(6.0);
        let entered = response.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter));
        ui.horizontal(|ui| self.buttons(ui, entered)).inner
    }

    fn buttons(&mut self, ui: &mut Ui, entered: bool) -> Prompted {
        if ui.add_enabled(self.dialog.is_none(), egui::Button::new("Browse…")).clicked() {
            self.browse(ui.ctx());
        }
        let verb = match self.purpose {
            PromptPurpose::Open => "Open",
            PromptPurpose::Save if self.warned_of_replacing => "Replace",
            PromptPurpose::Save => "Save",
        };
        right_aligned(ui, |ui| {
            let accepted = primary_button(ui, verb).clicked() || entered;
            match ui.button("Cancel").clicked() {
                true => Prompted::Cancelled,
                false if accepted => self.accept(),
                false => Prompted::Waiting,
            }
        })
    }

    fn accept(&mut self) -> Prompted {
        let path = typed_path(&self.typed);
        let problem = match self.purpose {
            _ if path.as_os_str().is_empty() => "Type a path first.".to_owned(),
            PromptPurpose::Open if !path.exists() => format!("There is nothing at {}.", path.display()),
            PromptPurpose::Save if path.is_dir() => format!("{} is a folder. Add a file name.", path.display()),
            PromptPurpose::Save if path.exists() && !self.warned_of_replacing => {
                self.warned_of_replacing = true;
                format!("{} exists already.", path.display())
            }
            _ => return Prompted::Chosen(path),
        };
        self.problem = Some(problem);
        self.wants_focus = true;
        Prompted::Waiting
    }

    /// The dialog starts on this thread, as macOS requires, and is awaited on another.
    fn browse(&mut self, ctx: &egui::Context) {
        let typed = typed_path(&self.typed);
        let mut dialog = rfd::AsyncFileDialog::new().set_title(&self.title);
        if let Some(folder) = typed.parent().filter(|folder| folder.is_dir()) {
            dialog = dialog.set_directory(folder);
        }
        let picked: std::pin::Pin<Box<dyn Future<Output = Option<rfd::FileHandle>> + Send>> = match self.purpose {
            PromptPurpose::Open => Box::pin(dialog.pick_file()),
            PromptPurpose::Save => {
                Box::pin(dialog.set_file_name(typed.file_name().unwrap_or_default().to_string_lossy()).save_file())
            }
        };
        self.dialog = Some(answer::spawn(ctx, |_| pollster::block_on(picked).map(|file| file.path().to_owned())));
    }

    fn picked(&mut self) -> Option<PathBuf> {
        let answer = self.dialog.as_ref()?.poll()?.ok().flatten();
        self.dialog = None;
        self.problem = Some("Nothing was picked. If no dialog appeared, type the path instead.".to_owned());
        answer
    }
}

/// A path as people paste it: with spaces or quotes around it, or starting at `~`.
fn typed_path(text: &str) -> PathBuf {
    let text = text.trim();
    let unquoted = ['"', '\''].iter().find_map(|&quote| text.strip_prefix(quote)?.strip_suffix(quote));
    let path = PathBuf::from(unquoted.unwrap_or(text));
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pasted_paths_lose_their_quotes_and_gain_the_home_folder() {
        assert_eq!(typed_path(" \"/a b/c.pm4log\"\n"), PathBuf::from("/a b/c.pm4log"));
        assert_eq!(typed_path("/it's"), PathBuf::from("/it's"));
        assert_eq!(typed_path("~/c"), std::env::home_dir().unwrap().join("c"));
    }

    #[test]
    fn saving_over_a_file_takes_a_second_answer() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut prompt = FilePrompt::save("Export", file.path());
        assert_eq!(prompt.accept(), Prompted::Waiting);
        assert_eq!(prompt.accept(), Prompted::Chosen(file.path().to_owned()));
    }
}

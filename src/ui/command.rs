//! The one table of commands. Menus, keys, the palette and the help sheet are all made from it.

use std::cell::Cell;
use std::sync::LazyLock;

use egui::{Key, KeyboardShortcut, Modifiers};

use super::layout::Workspace;
use super::panels::PanelId;
use crate::session::WALKS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Menu {
    File,
    Edit,
    Go,
    Replay,
    Debug,
    View,
    Help,
    /// A submenu of View.
    Panels,
    /// A submenu of Go.
    Bookmarks,
    /// A submenu of File.
    Walks,
}

impl Menu {
    pub const BAR: [Self; 7] = [Self::File, Self::Edit, Self::Go, Self::Replay, Self::Debug, Self::View, Self::Help];

    pub fn title(self) -> String {
        format!("{self:?}")
    }

    pub fn submenu(self) -> Option<Self> {
        match self {
            Self::View => Some(Self::Panels),
            Self::Go => Some(Self::Bookmarks),
            _ => None,
        }
    }
}

/// One row of the table.
pub struct CommandRow {
    pub command: Command,
    pub menu: Menu,
    /// A menu draws a line where this changes.
    pub group: u8,
    pub title: String,
    pub keys: Option<KeyboardShortcut>,
}

const PLAIN: Modifiers = Modifiers::NONE;
const CTRL: Modifiers = Modifiers::COMMAND;
const SHIFT: Modifiers = Modifiers::SHIFT;
const ALT: Modifiers = Modifiers::ALT;
const CTRL_SHIFT: Modifiers = CTRL.plus(SHIFT);

macro_rules! commands {
    ($($command:ident: $menu:ident $group:literal $title:literal $($modifiers:ident $key:ident)?,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Command {
            $($command,)*
            /// Counts from 1, as the keys do.
            JumpToBookmark(u8),
            /// A position in [`WALKS`].
            Walk(usize),
            ShowWorkspace(Workspace),
            ShowPanel(PanelId),
        }

        fn listed() -> Vec<CommandRow> {
            vec![$(CommandRow {
                command: Command::$command,
                menu: Menu::$menu,
                group: $group,
                title: $title.to_owned(),
                keys: None$(.or(Some(KeyboardShortcut::new($modifiers, Key::$key))))?,
            }),*]
        }
    };
}

commands! {
    Open: File 0 "Open…" CTRL O,
    OpenDemo: File 0 "Open the demo",
    Relink: File 0 "Move the notes to another capture…",
    CompareWithFile: File 0 "Compare with an emulator's PNG or dump…",
    Save: File 1 "Save session" CTRL S,
    SaveAs: File 1 "Save session as…" CTRL_SHIFT S,
    SaveBundle: File 1 "Save as bundle…",
    Report: File 2 "Export report…",
    SaveCapture: File 2 "Save a copy of the capture…",
    ExportEvent: File 2 "Export this draw as a capture…",
    Quit: File 3 "Quit" CTRL Q,
    Undo: Edit 0 "Undo" CTRL Z,
    Redo: Edit 0 "Redo" CTRL_SHIFT Z,
    Bookmark: Edit 1 "Bookmark this event" CTRL B,
    AddNote: Edit 1 "Add a note…" CTRL N,
    Back: Go 0 "Back" ALT ArrowLeft,
    Forward: Go 0 "Forward" ALT ArrowRight,
    GoTo: Go 1 "Go to…" CTRL G,
    FilterEvents: Go 1 "Filter events" CTRL F,
    PreviousDraw: Go 2 "Previous draw" CTRL ArrowLeft,
    NextDraw: Go 2 "Next draw" CTRL ArrowRight,
    PreviousEvent: Go 2 "Previous event" PLAIN ArrowUp,
    NextEvent: Go 2 "Next event" PLAIN ArrowDown,
    PreviousPacket: Go 2 "Previous packet" SHIFT ArrowLeft,
    NextPacket: Go 2 "Next packet" SHIFT ArrowRight,
    PreviousFrame: Go 2 "Previous frame" PLAIN PageUp,
    NextFrame: Go 2 "Next frame" PLAIN PageDown,
    FirstEvent: Go 3 "First event" PLAIN Home,
    LastEvent: Go 3 "Last event" PLAIN End,
    Play: Replay 0 "Play or pause" PLAIN Space,
    PlayBackwards: Replay 0 "Play backwards" SHIFT Space,
    CatchUp: Replay 0 "Catch up with the live capture" CTRL L,
    HoldProgram: Replay 0 "Hold or release the program" PLAIN F6,
    HoldAtRefusal: Replay 0 "Hold the program at its next refusal" SHIFT F6,
    HoldAtDrain: Replay 0 "Hold the program at its next drain" CTRL F6,
    RunToRefusal: Replay 1 "Run to the next refusal" PLAIN F8,
    RunToDrain: Replay 1 "Run to the next drain" SHIFT F8,
    NextDifference: Replay 1 "Run to the next difference" PLAIN F7,
    PreviousDifference: Replay 1 "Run to the previous difference" SHIFT F7,
    RunToUpload: Replay 1 "Run to the next upload",
    RunToProgram: Replay 1 "Run to the next use of this program",
    RunToTexture: Replay 1 "Run to the next use of this texture",
    RunToRegister: Replay 1 "Run to a write to a register…",
    FindFirstNan: Replay 1 "Find the first NaN in a target",
    HideDraw: Replay 2 "Hide or show this draw" PLAIN H,
    IsolateDraw: Replay 2 "Isolate this draw in its frame" PLAIN I,
    ShowAllDraws: Replay 2 "Show all draws" SHIFT H,
    CompareState: Replay 3 "Compare other events' state with this one",
    StepInstruction: Debug 0 "Step one instruction" PLAIN F10,
    StepInstructionBack: Debug 0 "Step one instruction back" SHIFT F10,
    Continue: Debug 1 "Continue" PLAIN F5,
    ContinueBack: Debug 1 "Continue backwards" SHIFT F5,
    RunToCursor: Debug 1 "Run to cursor" CTRL F10,
    RunToNan: Debug 1 "Run to the first NaN" CTRL F5,
    ToggleBreakpoint: Debug 2 "Set or clear breakpoint" PLAIN F9,
    EditCondition: Debug 2 "Break on a condition…" CTRL F9,
    DebugLastWriter: Debug 3 "Debug the draw that last wrote the picked pixel",
    Palette: View 0 "Command palette…" CTRL P,
    ResetLayout: View 1 "Reset the layout",
    LightTheme: View 2 "Light theme",
    DarkTheme: View 2 "Dark theme",
    SystemTheme: View 2 "Follow the system's theme",
    Help: Help 0 "Keys and terms" PLAIN F1,
}

pub static TABLE: LazyLock<Vec<CommandRow>> = LazyLock::new(|| {
    use Key::{F2, F3, F4, Num1, Num2, Num3, Num4, Num5, Num6, Num7, Num8, Num9};
    const DIGITS: [Key; 9] = [Num1, Num2, Num3, Num4, Num5, Num6, Num7, Num8, Num9];
    let bookmarks = (1..).zip(DIGITS).map(|(number, key)| CommandRow {
        command: Command::JumpToBookmark(number),
        menu: Menu::Bookmarks,
        group: 0,
        title: format!("Bookmark {number}"),
        keys: Some(KeyboardShortcut::new(CTRL, key)),
    });
    let workspaces = Workspace::ALL.into_iter().zip([F2, F3, F4]).map(|(workspace, key)| CommandRow {
        command: Command::ShowWorkspace(workspace),
        menu: Menu::View,
        group: 3,
        title: format!("{} workspace", workspace.title()),
        keys: Some(KeyboardShortcut::new(PLAIN, key)),
    });
    let panels = PanelId::ALL.iter().map(|&panel| CommandRow {
        command: Command::ShowPanel(panel),
        menu: Menu::Panels,
        group: 0,
        title: format!("Show {}", panel.title()),
        keys: None,
    });
    let walks = WALKS.iter().enumerate().map(|(index, walk)| CommandRow {
        command: Command::Walk(index),
        menu: Menu::Walks,
        group: 0,
        title: format!("Walk-through: {}", walk.title),
        keys: None,
    });
    listed().into_iter().chain(walks).chain(bookmarks).chain(workspaces).chain(panels).collect()
});

impl Command {
    fn entry(self) -> Option<&'static CommandRow> {
        TABLE.iter().find(|entry| entry.command == self)
    }

    /// The title with its keys, for a button's tooltip: `Next draw (Ctrl+Right)`.
    pub fn hint(self, ctx: &egui::Context) -> String {
        match self.entry() {
            Some(CommandRow { title, keys: Some(keys), .. }) => format!("{title} ({})", ctx.format_shortcut(keys)),
            entry => entry.map(|entry| entry.title.clone()).unwrap_or_default(),
        }
    }
}

/// Takes the commands whose keys were pressed out of the input. A focused widget keeps the keys that it uses.
pub fn take_pressed(ctx: &egui::Context) -> Vec<Command> {
    let typing = Cell::new(ctx.text_edit_focused());
    let focused = ctx.memory(|memory| memory.focused().is_some());
    let widget_uses = |keys: &KeyboardShortcut| match keys.logical_key {
        Key::F1 | Key::F2 | Key::F3 | Key::F4 | Key::F5 | Key::F6 | Key::F7 | Key::F8 | Key::F9 | Key::F10 => false,
        Key::ArrowLeft | Key::ArrowRight | Key::Z => typing.get(),
        Key::Space | Key::ArrowUp | Key::ArrowDown => focused || typing.get(),
        _ => typing.get() && !keys.modifiers.command,
    };
    let mut commands = Vec::new();
    ctx.input_mut(|input| {
        input.events.retain(|event| {
            let egui::Event::Key { key, pressed: true, modifiers, .. } = event else { return true };
            let is_pressed = |keys: KeyboardShortcut| {
                keys.logical_key == *key && modifiers.matches_exact(keys.modifiers) && !widget_uses(&keys)
            };
            let entry = TABLE.iter().find(|entry| entry.keys.is_some_and(is_pressed));
            commands.extend(entry.map(|entry| entry.command));
            // On a slow pass, what is typed into a dialog arrives together with the keys that open it.
            if entry.is_some_and(|entry| entry.title.ends_with('…') || entry.command == Command::FilterEvents) {
                typing.set(true);
            }
            entry.is_none()
        });
    });
    commands
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_commands_share_keys_or_a_title() {
        for (index, first) in TABLE.iter().enumerate() {
            for second in &TABLE[index + 1..] {
                assert_ne!(first.title, second.title);
                assert!(first.keys.is_none() || first.keys != second.keys, "{} and {}", first.title, second.title);
            }
        }
    }

    #[test]
    fn no_command_takes_the_keys_of_zoom_or_the_clipboard() {
        let taken = [Key::Plus, Key::Equals, Key::Minus, Key::Num0, Key::C, Key::V, Key::X, Key::A];
        for keys in TABLE.iter().filter_map(|entry| entry.keys) {
            assert!(!(keys.modifiers.command && taken.contains(&keys.logical_key)), "{keys:?}");
        }
    }
}

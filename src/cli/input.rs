//! What every command that replays a capture shares: the file, the adapter, the limits and the progress bar.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Context;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::terminal::say;
use super::{CommandStatus, values};
use crate::capture::{Capture, Dialect, LoadState, Span};
use crate::gpu::Device;
use crate::import::{self, Additions, GivenMemory};
use crate::isa::Target;
use crate::replay::{Replayer, Settings};
use crate::session::{Overrides, Setup};

#[derive(clap::Args)]
pub struct ReplayInput {
    /// A .pm4log or .pm4log.zst file, or anything that `wavelens convert` reads
    pub capture: PathBuf,
    #[command(flatten)]
    stream: StreamOptions,
    #[command(flatten)]
    pub options: ReplayOptions,
    #[command(flatten)]
    pub dialect: DialectChoice,
}

/// What the file of a command stream may not say.
#[derive(clap::Args)]
pub struct StreamOptions {
    /// The chip that a bare stream or a shader is for [default: from the file, else gfx1030]
    #[arg(long, value_name = "gfx1030|gfx1013", value_parser = super::shader::target)]
    pub target: Option<Target>,
    /// Give a stream memory: a file's bytes (hex text, if it ends in .hex), or zeros; may be repeated
    #[arg(long, value_name = "ADDRESS=FILE|ADDRESS:BYTES", value_parser = given_memory)]
    pub memory: Vec<GivenMemory>,
}

fn given_memory(text: &str) -> Result<GivenMemory, String> {
    match (text.split_once('='), text.split_once(':')) {
        (Some((address, path)), _) => Ok(GivenMemory::File(values::address(address)?, path.into())),
        (_, Some((address, bytes))) => {
            Ok(GivenMemory::Zeros(Span::new(values::address(address)?, values::size(bytes)?)))
        }
        _ => Err("it must look like 0x1000=memory.bin, or 0x1000:64KiB for zeros".to_owned()),
    }
}

impl StreamOptions {
    /// A dialect alone adds nothing, as any capture can be read in one.
    pub fn additions(&self, dialect: DialectChoice) -> Additions {
        let additions = Additions { target: self.target, dialect: None, memory: self.memory.clone() };
        Additions { dialect: dialect.chosen.filter(|_| !additions.is_empty()), ..additions }
    }

    pub fn open(&self, path: &Path, dialect: DialectChoice) -> anyhow::Result<Capture> {
        Ok(open_with(path, &self.additions(dialect))?.in_dialect(dialect.chosen))
    }
}

#[derive(Clone, Copy, clap::Args)]
pub struct DialectChoice {
    /// Read NOPs with a code as this emulator's packets [default: the one that the producer record names]
    #[arg(long = "dialect", value_name = "kytyps5|sharpemu|prosper")]
    pub chosen: Option<Dialect>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Replay options")]
pub struct ReplayOptions {
    #[command(flatten)]
    pub limits: LimitFlags,
    /// Use the adapter whose name contains this; `wavelens doctor` lists them
    #[arg(long, value_name = "NAME")]
    pub adapter: Option<String>,
    /// Take over no work of earlier events, not even uploads, which is slower and gives the same results
    #[arg(long)]
    no_reuse: bool,
}

#[derive(Clone, Copy, clap::Args)]
pub struct LimitFlags {
    /// Texel bytes of kept textures at which the next miss drains them [default: 256MiB]
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    texture_budget: Option<u64>,
    /// Cached pipelines at which the next miss drains them [default: 512]
    #[arg(long, value_name = "N", value_parser = values::positive)]
    pipeline_limit: Option<u32>,
    /// Buffer slots that a stage may have [default: 64]
    #[arg(long, value_name = "N", value_parser = values::number::<u32>)]
    slot_limit: Option<u32>,
    /// Give every computed buffer access a slot of its own
    #[arg(long)]
    no_sharing: bool,
    /// Make textures for each cached pipeline, instead of keeping them
    #[arg(long)]
    no_keeping: bool,
}

impl From<LimitFlags> for Overrides {
    fn from(LimitFlags { texture_budget, pipeline_limit, slot_limit, no_sharing, no_keeping }: LimitFlags) -> Self {
        Self { texture_budget, pipeline_limit, slot_limit, no_sharing, no_keeping, ..Self::default() }
    }
}

impl ReplayOptions {
    pub fn settings(&self) -> Settings {
        let mut setup = Setup::default();
        Overrides::from(self.limits).apply(&mut setup);
        setup.applied_to(&Settings { device_timing: false, reuse: !self.no_reuse, ..Settings::default() })
    }

    pub fn device(&self) -> anyhow::Result<Device> {
        Ok(Device::open(self.adapter.as_deref())?)
    }
}

/// Opens a capture or a command stream. Fails at once if not even the file's start is readable.
pub fn open_with(path: &Path, additions: &Additions) -> anyhow::Result<Capture> {
    let capture =
        import::open_capture(path, additions).with_context(|| format!("{} cannot be opened", path.display()))?;
    if capture.wait_for_record(0, Duration::from_secs(60)).readable_bytes == 0 {
        require_undamaged(&capture)?;
    }
    say_remarks(&capture);
    Ok(capture)
}

pub fn say_remarks(capture: &Capture) {
    capture.remarks().iter().for_each(|remark| say(format_args!("note: {remark}")));
}

/// Waits until the capture has loaded, and fails if it is damaged.
pub fn require_undamaged(capture: &Capture) -> anyhow::Result<()> {
    match capture.wait().state {
        LoadState::Damaged(error) => {
            Err(error).context(capture.files().first().map_or("capture".to_owned(), |path| path.display().to_string()))
        }
        _ => Ok(()),
    }
}

impl ReplayInput {
    pub fn open(&self) -> anyhow::Result<Capture> {
        self.stream.open(&self.capture, self.dialect)
    }

    /// A replayer at the capture's start, with a progress bar and no checkpoints.
    pub fn replayer(&self) -> anyhow::Result<Replayer> {
        let capture = self.open()?;
        let mut replayer =
            Replayer::new(capture, self.options.device()?, self.options.settings().without_checkpoints());
        show_progress(&mut replayer);
        Ok(replayer)
    }
}

/// Draws a bar on stderr while the replayer seeks, if that is a terminal.
pub fn show_progress(replayer: &mut Replayer) {
    const INTERVAL: Duration = Duration::from_millis(200);
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {msg}").unwrap_or(ProgressStyle::default_bar());
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    let (capture, is_shown, mut shown) = (replayer.capture().clone(), !bar.is_hidden(), Instant::now());
    replayer.watch(move |progress| {
        if is_shown && shown.elapsed() >= INTERVAL {
            shown = Instant::now();
            bar.set_length(capture.status().frames.max(1).into());
            bar.set_position(progress.frames.into());
            bar.set_message(format!("frame {}, event {}", progress.frames, progress.events));
        }
        true
    });
}

/// Clears the bar, so that results can be printed.
pub fn hide_progress(replayer: &mut Replayer) {
    replayer.watch(|_| true);
}

/// Lists on stderr what was refused, each cause once, and fails if the capture is damaged.
pub fn conclude(replayer: &Replayer) -> anyhow::Result<CommandStatus> {
    let refused = list_refusals(replayer);
    replayer.journal().check()?;
    require_undamaged(replayer.capture()).map(|()| refused)
}

pub fn list_refusals(replayer: &Replayer) -> CommandStatus {
    const MAX_CAUSES: usize = 20;
    let journal = replayer.journal();
    let causes = journal.refusals.groups();
    let count = causes.len();
    for (refused, events) in causes.take(MAX_CAUSES) {
        let refusal = &refused.refusal;
        let others = if events.len() > 1 { format!(" and {} more", events.len() - 1) } else { String::new() };
        let stage = refusal.stage.map(|stage| format!(", {stage}")).unwrap_or_default();
        let offset = refusal.offset.map(|offset| format!(" at {offset}")).unwrap_or_default();
        say(format_args!("refused: event {}{others}{stage}{offset}: {refusal}", events[0]));
        say(format_args!("         {}", refusal.next_step));
    }
    if count > MAX_CAUSES {
        say(format_args!("refused: {} more causes; `wavelens replay --json` lists them all", count - MAX_CAUSES));
    }
    if count == 0 { CommandStatus::AllRan } else { CommandStatus::SomethingRefused }
}

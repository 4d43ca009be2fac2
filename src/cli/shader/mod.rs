//! `wavelens shader`: analyses and translates programs from dumps, folders and captures.

mod captured;
mod output;

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use indicatif::{ProgressBar, ProgressFinish};

use super::terminal::{escaped, say};
use super::{CommandStatus, values, written};
use crate::analysis::{ProgramSetup, SlotOptions};
use crate::import::{self, Contents};
use crate::isa::{Target, WaveSize};
use crate::output::write_bytes;
use crate::refusal::Stage;
use crate::shader::Bare;
use crate::shader::{self, Assessment, Choices, Dump, OpcodeList, Verdict, listing};

/// Explain, disassemble or translate shader dumps, or take a census of a folder or a capture
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wavelens shader exec_cs_800123400.bin
  wavelens shader pasted.hex --stage ps --wave 64 --wgsl
  wavelens shader dumps/ --supported my-opcodes.txt
  wavelens shader game.pm4log.zst --program 0x800100002000 --listing")]
#[command(group(clap::ArgGroup::new("code").args(["disassemble", "listing", "markdown", "ir", "wgsl", "spirv"])
    .conflicts_with_all(["json", "census", "supported"])))]
pub struct Arguments {
    /// Raw words, hex text, listings, ELF objects, AGC shaders, HIP bundles, folders of those, or captures
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    reading: DumpFlags,
    #[command(flatten)]
    stream: super::input::StreamOptions,
    /// Buffer slots that a stage may have
    #[arg(long, value_name = "N", default_value = "64", value_parser = values::number::<u32>)]
    slot_limit: u32,
    /// Give every computed buffer access a slot of its own
    #[arg(long)]
    no_sharing: bool,
    /// Only the programs with this guest address, start of a hash, or part of a label or name
    #[arg(long, value_name = "TEXT")]
    program: Option<String>,
    /// Replay captures on the adapter whose name contains this
    #[arg(long, value_name = "NAME")]
    adapter: Option<String>,
    #[command(flatten)]
    dialect: super::input::DialectChoice,
    /// Print a JSON object for each program, or one for the census
    #[arg(long)]
    json: bool,
    /// Print every word of the file as LLVM would, an instruction a line
    #[arg(long)]
    disassemble: bool,
    /// Print the program by block, with offsets, words, slots and refusals
    #[arg(long)]
    listing: bool,
    /// Print a short report for a bug tracker
    #[arg(long)]
    markdown: bool,
    /// Print the translator's SSA graph
    #[arg(long)]
    ir: bool,
    /// Print the translation
    #[arg(long)]
    wgsl: bool,
    /// Save the translation of one program
    #[arg(long, value_name = "OUT")]
    spirv: Option<PathBuf>,
    /// Rank what blocks the most programs; the default for a folder or a capture
    #[arg(long)]
    census: bool,
    /// Take the census for a translator that supports the mnemonics in this file
    #[arg(long, value_name = "LIST")]
    supported: Option<PathBuf>,
}

// How dumps are read. A doc comment here would become the help text of the commands that take these.
#[derive(Clone, Copy, clap::Args)]
pub struct DumpFlags {
    /// Default: from the file's name, else from its exports
    #[arg(long, value_name = "vs|ps|cs", value_parser = stage)]
    stage: Option<Stage>,
    /// Default: from the program's masks
    #[arg(long, value_name = "32|64", value_parser = wave)]
    wave: Option<WaveSize>,
    /// Words of user data. Default: 16 for cs, else 32
    #[arg(long, value_name = "N", value_parser = user_sgprs)]
    user_sgprs: Option<u8>,
}

impl DumpFlags {
    pub fn with_target(self, target: Option<Target>) -> Choices {
        Choices { stage: self.stage, wave: self.wave, user_sgprs: self.user_sgprs, target }
    }
}

pub(super) fn stage(text: &str) -> Result<Stage, &'static str> {
    let mut stages = Stage::ALL.into_iter();
    stages.find(|stage| stage.to_string().eq_ignore_ascii_case(text)).ok_or("it must be vs, ps, cs, hs or gs")
}

fn wave(text: &str) -> Result<WaveSize, &'static str> {
    let mut sizes = [WaveSize::Wave32, WaveSize::Wave64].into_iter();
    sizes.find(|size| values::number(text) == Ok(size.lanes())).ok_or("it must be 32 or 64")
}

fn user_sgprs(text: &str) -> Result<u8, String> {
    let count = Some(values::number(text)?).filter(|&count| count <= ProgramSetup::MAX_USER_SGPRS);
    count.ok_or_else(|| format!("a stage has at most {}", ProgramSetup::MAX_USER_SGPRS))
}

pub(super) fn target(text: &str) -> Result<Target, &'static str> {
    let mut targets = [Target::Gfx1030, Target::Gfx1013].into_iter();
    targets.find(|target| target.to_string().eq_ignore_ascii_case(text)).ok_or("it must be gfx1030 or gfx1013")
}

/// A program to report on.
enum InputProgram {
    Dump(Dump),
    Captured(captured::Captured),
}

/// A program that has been assessed.
struct AssessedProgram {
    file: PathBuf,
    assessment: Assessment,
    /// What of its file was not read.
    remarks: Vec<String>,
    /// Where a capture has it, and how many events use it.
    placement: Option<captured::ProgramLocation>,
    uses: Vec<shader::EventSet>,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<CommandStatus> {
    let supported = arguments.supported.as_deref().map(read_opcode_list).transpose()?;
    let (mut inputs, mut has_collection, mut failures) = (Vec::new(), false, Vec::new());
    let mut files_read = arguments.files.clone();
    for path in &arguments.files {
        match arguments.read(path, &mut inputs, &mut files_read).with_context(|| path.display().to_string()) {
            Ok(is_collection) => has_collection |= is_collection,
            Err(error) => failures.push(error),
        }
    }
    let last_failure = failures.pop();
    failures.iter().for_each(|error| say(format_args!("wavelens: {error:#}")));
    let has_refused_state = inputs.iter().any(|it| matches!(it, InputProgram::Captured(it) if it.has_refused_state));
    let by_default = has_collection && arguments.program.is_none() && !arguments.prints_each();
    let mut out = BufWriter::new(io::stdout().lock());
    let outcome = match () {
        () if inputs.is_empty() && last_failure.is_some() => CommandStatus::AllRan,
        () if inputs.is_empty() && arguments.program.is_some() => bail!("no program matches --program"),
        () if arguments.disassemble => arguments.disassemble(&inputs, &mut out)?,
        () if arguments.census || supported.is_some() || by_default => {
            let identical = arguments.drop_identical(&mut inputs);
            let bar = ProgressBar::new(inputs.len() as u64).with_finish(ProgressFinish::AndClear);
            let subjects: Vec<_> = bar.wrap_iter(inputs.into_iter()).map(|input| arguments.assess(input).0).collect();
            if let count @ 1.. = subjects.iter().filter(|subject| !subject.remarks.is_empty()).count() {
                say(format_args!("note: {count} of the files were not read whole; --json gives their remarks"));
            }
            output::census(&subjects, identical, supported.as_ref(), arguments.json, &mut out)?
        }
        () => arguments.report_each(inputs, &files_read, &mut out)?,
    };
    out.flush()?;
    last_failure.map_or(Ok(if has_refused_state { CommandStatus::SomethingRefused } else { outcome }), Err)
}

fn read_opcode_list(path: &Path) -> anyhow::Result<OpcodeList> {
    let list = OpcodeList::read(path).with_context(|| path.display().to_string())?;
    if !list.unknown.is_empty() {
        say(format_args!("warning: {}: not RDNA2 opcodes, so ignored: {}", path.display(), list.unknown.join(", ")));
    }
    Ok(list)
}

impl Arguments {
    fn choices(&self) -> Choices {
        self.reading.with_target(self.stream.target)
    }

    fn settings(&self) -> SlotOptions {
        SlotOptions { slot_limit: self.slot_limit, sharing: !self.no_sharing }
    }

    fn prints_each(&self) -> bool {
        self.json || self.listing || self.markdown || self.translates()
    }

    fn translates(&self) -> bool {
        self.ir || self.wgsl || self.spirv.is_some()
    }

    /// Adds the wanted programs at `path`, and answers whether that is a folder or a capture.
    fn read(&self, path: &Path, inputs: &mut Vec<InputProgram>, files_read: &mut Vec<PathBuf>) -> anyhow::Result<bool> {
        let (mut dumps, is_collection) = match import::read(path)? {
            Contents::Programs(_) | Contents::Folder(_) if !self.stream.memory.is_empty() => {
                bail!("--memory is for a command stream, and this holds shaders")
            }
            Contents::Programs(dumps) => (dumps, false),
            Contents::Folder(folder) => {
                folder.skipped.iter().for_each(|(path, why)| say(format_args!("skipped: {}: {why}", path.display())));
                (folder.dumps, true)
            }
            Contents::Packets(stream) if !stream.programs.is_empty() => (stream.programs, false),
            Contents::Packets(stream) if !stream.has_memory() && self.stream.memory.is_empty() => {
                bail!("this is a PM4 stream, not a shader; `wavelens events FILE --packets` lists its packets")
            }
            _ if self.reading.with_target(None) != Choices::default() => {
                bail!("a capture states each program's stage, wave size and user data, so leave those flags out")
            }
            Contents::Packets(_) | Contents::Capture => {
                let capture = self.stream.open(path, self.dialect)?;
                files_read.extend(capture.files());
                inputs.extend(captured::programs(path, capture, self)?.into_iter().map(InputProgram::Captured));
                return Ok(true);
            }
        };
        files_read.extend(dumps.iter().flat_map(Dump::files));
        // These two flags take a file of bare words as one, unless a program is chosen.
        if self.program.is_none() && (self.disassemble || self.spirv.is_some()) {
            for dump in dumps.extract_if(.., |dump| dump.is_within_first).filter(|_| self.spirv.is_some()) {
                say(format_args!("note: {} is another program; --program chooses it", dump.name()));
            }
        }
        let is_wanted = |dump: &Dump| {
            self.program
                .as_deref()
                .is_none_or(|query| shader::matches(query, &dump.name(), dump.hash(self.choices()), None))
        };
        inputs.extend(dumps.into_iter().filter(is_wanted).map(InputProgram::Dump));
        Ok(is_collection)
    }

    /// Keeps the first of each group of identical dumps, and returns how many others there were.
    fn drop_identical(&self, inputs: &mut Vec<InputProgram>) -> usize {
        let dumps = inputs.iter().filter_map(|it| if let InputProgram::Dump(dump) = it { Some(dump) } else { None });
        let (mut firsts, count) =
            (shader::first_identical(dumps, self.choices()).into_iter().enumerate(), inputs.len());
        inputs.retain(|it| {
            matches!(it, InputProgram::Captured(_)) || firsts.next().is_some_and(|(own, first)| own == first)
        });
        count - inputs.len()
    }

    fn assess(&self, input: InputProgram) -> (AssessedProgram, Option<Bare>) {
        match input {
            InputProgram::Dump(dump) => {
                let (assessment, translated) = Assessment::of(&dump, self.choices(), self.settings(), &[]);
                (
                    AssessedProgram {
                        file: dump.path,
                        assessment,
                        remarks: dump.remarks,
                        placement: None,
                        uses: Vec::new(),
                    },
                    translated,
                )
            }
            InputProgram::Captured(captured) => captured.assess(self.translates()),
        }
    }

    fn disassemble(&self, inputs: &[InputProgram], out: &mut impl Write) -> io::Result<CommandStatus> {
        let mut all_decoded = true;
        for input in inputs {
            let (name, pieces, wave, target) = match input {
                InputProgram::Dump(dump) => {
                    let (wave, target) = dump.decoding(self.choices());
                    dump.refusal_by_name(self.choices())
                        .inspect(|it| say(format_args!("warning: {}: {}", dump.name(), it.message)));
                    (dump.name(), vec![(None, &dump.words[..])], wave, target)
                }
                InputProgram::Captured(captured) => {
                    let program = &captured.program;
                    let pieces = program.pieces().map(|(offset, words)| (program.layout.heading(offset), words));
                    (captured.name.clone(), pieces.collect(), program.setup.wave, program.setup.target)
                }
            };
            if inputs.len() > 1 {
                writeln!(out, "; {}", escaped(&name))?;
            }
            for (heading, words) in pieces {
                heading.iter().try_for_each(|heading| writeln!(out, "; {heading}"))?;
                let has_unknown = output::disassembly(words, wave, target, out)?;
                // Data may follow a program's end, so only the analysis can tell whether that matters.
                all_decoded &= !has_unknown || shader::decodes(words, wave, target);
            }
        }
        Ok(if all_decoded { CommandStatus::AllRan } else { CommandStatus::SomethingRefused })
    }

    fn report_each(
        &self,
        inputs: Vec<InputProgram>,
        files_read: &[PathBuf],
        out: &mut impl Write,
    ) -> anyhow::Result<CommandStatus> {
        let count = inputs.len();
        if self.spirv.is_some() && count != 1 {
            bail!("--spirv saves one program, and there are {count}; choose one with --program");
        }
        let mut outcome = CommandStatus::AllRan;
        for input in inputs {
            let (subject, translated) = self.assess(input);
            let Assessment { name, program, refusals, verdict, .. } = &subject.assessment;
            let (name, mut remarks) = (&escaped(name), Vec::new());
            if *verdict == Verdict::Refused {
                outcome = CommandStatus::SomethingRefused;
            }
            match (&translated, &self.spirv) {
                _ if self.json => output::json(&subject, translated.as_ref(), out)?,
                _ if self.listing => write!(out, "; {name}\n{}", listing::annotated(program, refusals))?,
                _ if self.markdown => {
                    write!(out, "{}", listing::markdown(name, Some(program), &refusals.iter().collect::<Vec<_>>()))?;
                }
                _ if !self.translates() => output::explanation(&subject, translated.as_ref(), out)?,
                (None, _) => output::explanation(&subject, None, &mut remarks)?,
                (Some(bare), path) => {
                    output::assumptions(&subject, Some(bare), &mut remarks)?;
                    match path {
                        Some(path) => {
                            let words = bare.translation.spirv()?;
                            written(path, write_bytes(path, files_read, bytemuck::cast_slice::<_, u8>(&words)))?;
                        }
                        None => output::module(bare, self.ir, (count > 1).then_some(name), out)?,
                    }
                }
            }
            String::from_utf8_lossy(&remarks).lines().for_each(say);
        }
        Ok(outcome)
    }
}

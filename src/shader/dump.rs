//! A program that comes without its draw.

use std::path::{Path, PathBuf};

use super::Choices;

/// One program's words, which may run on past its end.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dump {
    pub path: PathBuf,
    /// The function's name or its place, in a file that has several.
    pub symbol: Option<String>,
    pub words: Vec<u32>,
    /// What the file itself says about how to read the words.
    pub stated: Choices,
    /// The file that says so, if it is another.
    pub header: Option<PathBuf>,
    /// As a vertex program it runs in the hardware's VS stage, and not as NGG.
    pub is_legacy_vertex: bool,
    /// It was found among the words of the file's first dump, which has them all.
    pub is_within_first: bool,
    /// What of the file was not read.
    pub remarks: Vec<String>,
}

impl Dump {
    pub fn new(path: &Path, words: Vec<u32>) -> Self {
        Self { path: path.to_owned(), words, ..Self::default() }
    }

    /// The file's name, and the function's.
    pub fn name(&self) -> String {
        let file = self.path.file_name().unwrap_or_default().to_string_lossy();
        self.symbol.as_ref().map_or_else(|| file.to_string(), |symbol| format!("{file}:{symbol}"))
    }

    /// The files that it is read from, which no output may replace.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        [self.path.clone()].into_iter().chain(self.header.clone())
    }
}

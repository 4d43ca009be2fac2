//! Finds dumps that hold the same program. An emulator often dumps one at each address that it is loaded to.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::{Choices, Dump, assume};

/// For each dump, the position of the first that has the same words and is read the same way. That may be its own.
pub fn first_identical<'a>(dumps: impl IntoIterator<Item = &'a Dump>, chosen: Choices) -> Vec<usize> {
    let reading = |dump: &Dump| (assume::setup(dump, chosen).0, dump.refusal_by_name(chosen));
    let (mut by_words, mut by_reading) = (FxHashMap::default(), FxHashMap::default());
    let first_of = |(index, dump): (usize, &'a Dump)| match by_words.entry(&dump.words[..]) {
        Entry::Vacant(entry) => entry.insert((index, Some(dump))).0,
        // Working out a reading takes an analysis, so only dumps with equal words get one.
        Entry::Occupied(mut entry) => {
            let (first, unread) = entry.get_mut();
            by_reading.extend(unread.take().map(|other| ((*first, reading(other)), *first)));
            *by_reading.entry((*first, reading(dump))).or_insert(index)
        }
    };
    dumps.into_iter().enumerate().map(first_of).collect()
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::refusal::Stage;

    #[test]
    fn equal_words_are_one_program_unless_their_names_give_other_stages() {
        let (end, nop) = (0xbf81_0000, 0xbf80_0000);
        let dumps = [("a_cs", vec![end]), ("b_ps", vec![end]), ("c_cs", vec![nop, end]), ("d_ps", vec![end])];
        let dumps = dumps.map(|(name, words)| Dump::new(Path::new(name), words));
        assert_eq!(first_identical(&dumps, Choices::default()), [0, 1, 2, 1]);
        assert_eq!(first_identical(&dumps, Choices { stage: Some(Stage::Pixel), ..Choices::default() }), [0, 0, 2, 0]);
    }

    #[test]
    fn a_hull_program_is_listed_in_its_own_stage() {
        let program = Dump::new(Path::new("0007_hs_ab.bin"), vec![0xbf81_0000]).program(Choices::default());
        assert_eq!((program.setup.stage.to_string(), program.setup.first_user_sgpr), ("hs".into(), 8));
        assert_eq!(program.refusals, []);
    }
}

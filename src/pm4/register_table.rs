//! Register names and fields for display, read from `resources/registers.txt`, which describes its own syntax.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::Register;
use super::register::Bits;

type ValueNames = Vec<(u32, &'static str)>;

/// What the table says about one register.
#[derive(Clone, Debug)]
pub struct RegisterInfo {
    pub name: String,
    pub is_float: bool,
    pub fields: Vec<FieldInfo>,
}

/// A run of bits in a register. Both ends are included.
#[derive(Clone, Debug)]
pub struct FieldInfo {
    pub name: &'static str,
    pub low: u32,
    pub high: u32,
    value_names: ValueNames,
}

impl RegisterInfo {
    pub(super) fn of(register: Register) -> Option<&'static Self> {
        static TABLE: LazyLock<BTreeMap<Register, RegisterInfo>> = LazyLock::new(|| {
            parse(include_str!("../../resources/registers.txt")).expect("the built-in register table is well formed")
        });
        TABLE.get(&register)
    }
}

impl FieldInfo {
    /// This field of a register that holds `word`.
    pub fn value(&self, word: u32) -> u32 {
        word.bits(self.low, self.high)
    }

    /// The name of the field's value where it has one, or else the number.
    pub fn text(&self, word: u32) -> String {
        let value = self.value(word);
        let named = self.value_names.iter().find(|(number, _)| *number == value);
        named.map_or_else(|| value.to_string(), |(_, name)| (*name).to_owned())
    }
}

fn parse(text: &'static str) -> Option<BTreeMap<Register, RegisterInfo>> {
    let mut lists = BTreeMap::<&str, ValueNames>::new();
    let mut table = BTreeMap::new();
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let mut words = line.split(' ').peekable();
        let (head, name) = (words.next()?, words.next()?);
        if head == "=" {
            let entry = |word: &'static str| word.split_once(':').and_then(|(n, name)| Some((n.parse().ok()?, name)));
            lists.insert(name, words.map(entry).collect::<Option<_>>()?);
            continue;
        }
        let is_float = words.next_if_eq(&"float").is_some();
        let fields: Vec<_> = words.map(|word| parse_field(word, &lists)).collect::<Option<_>>()?;
        let mut numbers = head.split(['*', '+']);
        let first = u32::from_str_radix(numbers.next()?, 16).ok()?;
        let count = numbers.next().unwrap_or("1").parse::<u32>().ok()?;
        let step = u32::from_str_radix(numbers.next().unwrap_or("0"), 16).ok()?;
        for index in 0..count {
            let info = RegisterInfo { name: name.replace('#', &index.to_string()), is_float, fields: fields.clone() };
            table.insert(Register(first + index * step), info);
        }
    }
    Some(table)
}

fn parse_field(word: &'static str, lists: &BTreeMap<&str, ValueNames>) -> Option<FieldInfo> {
    let mut parts = word.split(':');
    let (name, bits) = (parts.next()?, parts.next()?);
    let (low, high) = bits.split_once('-').unwrap_or((bits, bits));
    let value_names = match parts.next() {
        Some(list) => lists.get(list)?.clone(),
        None => Vec::new(),
    };
    Some(FieldInfo { name, low: low.parse().ok()?, high: high.parse().ok()?, value_names })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_constants_agree_with_the_table() {
        for (name, register) in Register::NAMED {
            assert_eq!(&register.to_string(), name);
        }
    }

    #[test]
    fn repeated_registers_are_numbered_and_their_values_named() {
        let info = Register::CB_COLOR0_INFO.plus(3 * 15).info().unwrap();
        assert_eq!(info.name, "CB_COLOR3_INFO");
        let format = info.fields.iter().find(|field| field.name == "FORMAT").unwrap();
        assert_eq!(format.text(10 << 2), "8_8_8_8");
        assert_eq!(format.text(31 << 2), "31");
        assert_eq!(Register(0x1234).to_string(), "0x1234");
    }
}

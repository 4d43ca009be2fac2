//! A module's global variables, each declared when it is first used.

use std::cell::RefCell;

use naga::{AddressSpace, GlobalVariable, Handle, ResourceBinding, Span, StorageAccess, TypeInner};
use rustc_hash::FxHashMap;

use super::expr::{Expr, ScalarType};
use super::function::FunctionBuilder;
use super::group::Overflow;
use crate::isa::micro::ExportTarget;
use crate::translate::graph::Input;
use crate::translate::interface::{ViewDimension, binding};
use crate::translate::link::Varying;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Global {
    Constants,
    Arena,
    Observation,
    PageTable,
    AccessLog,
    /// The number of the first page that the invocation missed, with 1 added to its high word; else zeros.
    Missed,
    Overflow,
    /// The first word of the workgroup's, or the invocation's, part of the overflow buffer.
    OverflowStart,
    Lds,
    Scratch,
    /// A word for each lane of the workgroup, through which lanes read each other.
    Exchange,
    /// A word for each 32 lanes of the workgroup.
    Ballots,
    Texture(u32, ViewDimension, ScalarType),
    Sampler(u32),
    /// The rest carry values between the entry point and the program.
    Input(Input),
    ThreadIndex,
    /// The words of a vertex attribute.
    Fetched(u32),
    Varying(Varying),
    Export(ExportTarget, u8),
    Discarded,
}

/// What the sizes and types of the globals depend on.
#[derive(Clone, Copy)]
pub struct ModuleNeeds {
    pub is_pixel: bool,
    pub is_compute: bool,
    pub constant_words: u32,
    pub arena_is_writable: bool,
    pub arena_is_atomic: bool,
    pub lds_words: u32,
    pub scratch_words: u32,
    pub threads: u32,
    pub overflow: Overflow,
}

pub struct Globals<'m> {
    pub module: &'m RefCell<naga::Module>,
    pub needs: ModuleNeeds,
    declared: RefCell<FxHashMap<Global, Handle<GlobalVariable>>>,
}

impl Global {
    fn kind(self) -> ScalarType {
        match self {
            Self::Texture(_, _, kind) => kind,
            Self::Input(Input::FrontFacing | Input::Covered | Input::InRange) | Self::Discarded => ScalarType::Bool,
            Self::Varying(varying) if varying.is_flat() => ScalarType::Unsigned,
            Self::Export(ExportTarget::Primitive, _) => ScalarType::Unsigned,
            Self::Input(Input::Position(_)) | Self::Varying(_) | Self::Export(..) => ScalarType::Float,
            _ => ScalarType::Unsigned,
        }
    }

    /// `Export(Position(0), 0)` becomes `export_position_0_0`.
    fn name(self) -> String {
        let spelled = match self {
            Self::Texture(index, ..) => format!("Texture {index}"),
            Self::Input(input) => format!("{input:?}"),
            Self::Export(target, 0) => format!("Export {target:?}"),
            other => format!("{other:?}"),
        };
        let mut name = String::new();
        for (index, letter) in spelled.char_indices().filter(|(_, letter)| letter.is_alphanumeric()) {
            if index > 0 && (letter.is_uppercase() || spelled[..index].ends_with([' ', '('])) {
                name.push('_');
            }
            name.push(letter.to_ascii_lowercase());
        }
        name
    }
}

impl<'m> Globals<'m> {
    pub fn new(module: &'m RefCell<naga::Module>, needs: ModuleNeeds) -> Self {
        Self { module, needs, declared: RefCell::default() }
    }

    pub fn is_declared(&self, global: Global) -> bool {
        self.declared.borrow().contains_key(&global)
    }

    /// Returns a pointer to the variable, or the texture or sampler itself.
    pub fn get<'a>(&self, code: &'a FunctionBuilder<'a>, global: Global) -> Expr<'a> {
        let handle = *self.declared.borrow_mut().entry(global).or_insert_with(|| self.declare(code, global));
        code.global(handle, global.kind())
    }

    /// A word of the uniform block.
    pub fn constant<'a>(&self, code: &'a FunctionBuilder<'a>, position: u32) -> Expr<'a> {
        self.get(code, Global::Constants).at(position / 4).at(position % 4).load()
    }

    fn declare(&self, code: &FunctionBuilder, global: Global) -> Handle<GlobalVariable> {
        let needs = self.needs;
        let word = |atomic| {
            if atomic { code.ty(TypeInner::Atomic(naga::Scalar::U32)) } else { code.numbers(ScalarType::Unsigned, 1) }
        };
        let array = |base, stride, count| code.array(base, stride, count);
        let storage = |writable| AddressSpace::Storage {
            access: if writable { StorageAccess::LOAD | StorageAccess::STORE } else { StorageAccess::LOAD },
        };
        let shared = |binding| Some(ResourceBinding { group: binding::SHARED_GROUP, binding });
        let group = if needs.is_pixel { binding::PIXEL_TEXTURE_GROUP } else { binding::TEXTURE_GROUP };
        let (space, binding, ty) = match global {
            Global::Constants => {
                let binding = shared(if needs.is_pixel { binding::PIXEL_CONSTANTS } else { binding::CONSTANTS });
                (
                    AddressSpace::Uniform,
                    binding,
                    array(code.numbers(ScalarType::Unsigned, 4), 16, Some(needs.constant_words / 4)),
                )
            }
            Global::Arena => {
                (storage(needs.arena_is_writable), shared(binding::ARENA), array(word(needs.arena_is_atomic), 4, None))
            }
            Global::Observation => (
                storage(true),
                shared(binding::OBSERVATION),
                array(word(true), 4, Some(binding::OBSERVATION_BYTES / 4)),
            ),
            Global::PageTable => {
                (storage(false), shared(binding::PAGE_TABLE), array(code.numbers(ScalarType::Unsigned, 4), 16, None))
            }
            Global::AccessLog => (storage(true), shared(binding::ACCESS_LOG), array(word(true), 4, None)),
            Global::Overflow => (storage(true), shared(binding::OVERFLOW), array(word(true), 4, None)),
            // A pixel is a wave of its own, so it has all of the wave's LDS.
            Global::Lds if needs.is_pixel => {
                (AddressSpace::Private, None, array(word(false), 4, Some(needs.lds_words)))
            }
            Global::Lds => (AddressSpace::WorkGroup, None, array(word(true), 4, Some(needs.lds_words))),
            Global::Scratch => (AddressSpace::Private, None, array(word(false), 4, Some(needs.scratch_words))),
            Global::Exchange => (AddressSpace::WorkGroup, None, array(word(false), 4, Some(needs.threads))),
            Global::Ballots => (AddressSpace::WorkGroup, None, array(word(true), 4, Some(needs.threads / 32))),
            Global::Texture(binding, dimension, kind) => {
                (AddressSpace::Handle, Some(ResourceBinding { group, binding }), code.ty(texture_type(dimension, kind)))
            }
            Global::Sampler(index) => {
                let binding = Some(ResourceBinding { group, binding: binding::FIRST_SAMPLER + index });
                (AddressSpace::Handle, binding, code.ty(TypeInner::Sampler { comparison: false }))
            }
            Global::Input(_) | Global::ThreadIndex | Global::OverflowStart | Global::Discarded => {
                (AddressSpace::Private, None, code.numbers(global.kind(), 1))
            }
            Global::Missed => (AddressSpace::Private, None, code.numbers(ScalarType::Unsigned, 2)),
            Global::Fetched(_) | Global::Varying(_) | Global::Export(..) => {
                (AddressSpace::Private, None, code.numbers(global.kind(), 4))
            }
        };
        let memory_decorations = naga::MemoryDecorations::empty();
        let variable = GlobalVariable { name: Some(global.name()), space, binding, ty, init: None, memory_decorations };
        self.module.borrow_mut().global_variables.append(variable, Span::UNDEFINED)
    }
}

fn texture_type(dimension: ViewDimension, kind: ScalarType) -> TypeInner {
    let (dim, arrayed) = match dimension {
        ViewDimension::D2 => (naga::ImageDimension::D2, false),
        ViewDimension::D2Array => (naga::ImageDimension::D2, true),
        ViewDimension::D3 => (naga::ImageDimension::D3, false),
        ViewDimension::Cube => (naga::ImageDimension::Cube, false),
        ViewDimension::CubeArray => (naga::ImageDimension::Cube, true),
    };
    TypeInner::Image { dim, arrayed, class: naga::ImageClass::Sampled { kind: kind.scalar().kind, multi: false } }
}

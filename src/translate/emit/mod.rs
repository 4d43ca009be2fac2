//! Writes a lifted program as a naga module: a function, `program`, and an entry point that sets its inputs, calls
//! it, and hands its exports to the host's pipeline.

mod access;
mod arithmetic;
mod atomic;
mod attribute;
mod body;
mod control;
mod entry_point;
mod expr;
mod format;
mod function;
mod globals;
mod group;
mod large;
mod lookup;
mod memory;
mod pixel;
mod rectangle;
mod stored;
mod texels;
mod texture;
mod vertex;
mod wave;

use std::cell::RefCell;

use naga::Span;

use self::body::Emitter;
use self::function::FunctionBuilder;
use self::globals::{Globals, ModuleNeeds};
use self::group::Overflow;
use super::bind::variant::{TextureBacking, Variant};
use super::interface::{Capabilities, ENTRY_POINT, Translation, binding};
use super::link::StageInterface;
use super::{Form, HostFetch, Lifted};
use crate::isa::micro::{Op, Type};
use crate::refusal::{Refusal, RefusalKind};

const MAX_SCRATCH_BYTES: u32 = 64 << 10;

pub fn emit(
    lifted: &Lifted,
    variant: &Variant,
    link: &StageInterface,
    fetches: &[HostFetch],
    adapter: &Capabilities,
) -> Result<Translation, Refusal> {
    let mut needs = needs(lifted, variant, link);
    check_limits(lifted, variant, link, needs, adapter)?;
    needs.overflow = Overflow::new(lifted, variant, needs, adapter);
    let module = RefCell::new(naga::Module::default());
    let globals = Globals::new(&module, needs);

    let code = FunctionBuilder::new(&module, "program");
    let emitter = Emitter::new(&code, &globals, lifted, variant, link, fetches, adapter);
    emitter.items(&lifted.structure.items);
    if needs.is_pixel && needs.overflow.words > 0 && lifted.reads_quad() {
        emitter.note("helper pixels have no scratch memory on this adapter, so derivatives of its values may be wrong");
    }
    if matches!(link, StageInterface::Pixel(link) if !link.spilled.is_empty()) && lifted.reads_quad() {
        emitter.note("attributes beyond the adapter's limit are read from memory, so their derivatives may be wrong at a primitive's edge");
    }
    let (notes, loops) = (emitter.notes.take(), emitter.has_looped() || lifted.may_lose_jump);
    let program = code.finish(None);
    let program = module.borrow_mut().functions.append(program, Span::UNDEFINED);

    let code = FunctionBuilder::new(&module, ENTRY_POINT);
    let entry = entry_point::EntryPointBuilder { code: &code, globals: &globals, lifted, program };
    let (stage, workgroup_size, result) = match link {
        StageInterface::Vertex(link) => (naga::ShaderStage::Vertex, [0; 3], entry.vertex(link, fetches.len())),
        StageInterface::Pixel(link) => (naga::ShaderStage::Fragment, [0; 3], entry.pixel(link)),
        StageInterface::Compute => (naga::ShaderStage::Compute, entry.compute(), None),
    };
    let function = code.finish(result);
    module.borrow_mut().entry_points.push(naga::EntryPoint {
        name: ENTRY_POINT.into(),
        stage,
        early_depth_test: matches!(link, StageInterface::Pixel(link) if link.early_tests)
            .then_some(naga::EarlyDepthTest::Force),
        workgroup_size,
        workgroup_size_overrides: None,
        function,
        mesh_info: None,
        task_payload: None,
        incoming_ray_payload: None,
    });
    Ok(Translation { module: module.take(), notes, loops, overflow: needs.overflow.usage(needs.is_compute) })
}

fn needs(lifted: &Lifted, variant: &Variant, link: &StageInterface) -> ModuleNeeds {
    let has_level_records = variant.textures.iter().any(|texture| matches!(texture.backing, TextureBacking::Arena(_)));
    let lds_bytes = lifted.launch.inputs.lds_bytes();
    let lanes = if lifted.form == Form::Wave { lifted.program.setup.wave.lanes() } else { 1 };
    ModuleNeeds {
        is_pixel: matches!(link, StageInterface::Pixel(_)),
        is_compute: *link == StageInterface::Compute,
        constant_words: match (has_level_records, lifted.binder.sites.lookups.is_some() || variant.is_paged()) {
            (true, _) => binding::CONSTANTS_BYTES / 4,
            (false, true) => lifted.binder.layout.words,
            (false, false) => lifted.binder.layout.paging,
        },
        arena_is_writable: lifted.writes_memory()
            || match link {
                StageInterface::Vertex(link) => link.writes_memory,
                StageInterface::Pixel(link) => link.writes_memory,
                StageInterface::Compute => true,
            },
        arena_is_atomic: lifted.writes_memory(),
        lds_words: lds_bytes / 4,
        scratch_words: lifted.launch.scratch_bytes / 4,
        threads: lifted.launch.inputs.threads().next_multiple_of(lanes),
        overflow: Overflow::default(),
    }
}

fn check_limits(
    lifted: &Lifted,
    variant: &Variant,
    link: &StageInterface,
    needs: ModuleNeeds,
    adapter: &Capabilities,
) -> Result<(), Refusal> {
    let beyond_adapter =
        |message| Refusal::new(RefusalKind::AdapterLimit, message, "Replay on an adapter that has more.");
    let graph = &lifted.graph;
    if let Some(double) = lifted.on_device.iter().map(|value| graph.info(value)).find(|info| info.ty == Type::Double)
        && !adapter.doubles
    {
        let message = format!("the instruction at {} needs 64-bit floats, which this adapter lacks", double.origin);
        return Err(beyond_adapter(message).at(double.origin));
    }
    if let StageInterface::Vertex(link) = link
        && link.record_words > 0
        && variant.is_paged()
    {
        let message = "the draw has more attributes than this adapter passes, and its buffers leave no room for them";
        return Err(beyond_adapter(message.into()));
    }
    let stores = |value| matches!(graph.node(value).op(), Some(Op::Store { .. }));
    if needs.scratch_words * 4 > MAX_SCRATCH_BYTES && lifted.on_device.iter().any(stores) {
        let message =
            format!("each lane has {} bytes of scratch, and the limit is {MAX_SCRATCH_BYTES}", needs.scratch_words * 4);
        return Err(Refusal::new(RefusalKind::InputLimit, message, "Step through the program in the debugger."));
    }
    Ok(())
}

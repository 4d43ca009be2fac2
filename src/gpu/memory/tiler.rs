//! Tiles and detiles on the device, so that a surface can pass between draws and image stores without a wait.

use rustc_hash::FxHashMap;
use wgpu::util::DeviceExt;

use crate::gpu::batch::CommandBatch;
use crate::pm4::layout::LevelAddressing;

/// The shader's workgroup, in words and rows.
const GROUP: [u32; 2] = [16, 4];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum TileDirection {
    Tile,
    Detile,
}

/// The bytes from one row of a plane to the next in a copy between a texture and a buffer.
pub fn row_pitch(addressing: &LevelAddressing) -> u32 {
    (addressing.extent[0] * addressing.element_bytes).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT)
}

#[derive(Default)]
pub struct Tiler(FxHashMap<TileDirection, wgpu::ComputePipeline>);

impl Tiler {
    /// Copies one slice of a level between two offsets in the arena: its first block, and its linear rows.
    pub fn run(
        &mut self,
        batch: &mut CommandBatch,
        direction: TileDirection,
        (addressing, slice): (&LevelAddressing, u32),
        arena: &wgpu::Buffer,
        [origin, rows]: [u64; 2],
    ) {
        let device = &batch.device.wgpu;
        let pipeline = self.0.entry(direction).or_insert_with(|| new_pipeline(device, direction));
        let &LevelAddressing { extent: [width, height, _], element_bytes, block_bytes, block_log2, pitch, .. } =
            addressing;
        let flipped = addressing.element_offset([0, 0, slice]) - addressing.range(slice..slice + 1).start;
        let header = [
            [origin as u32, flipped as u32, element_bytes, block_bytes],
            [block_log2[0], block_log2[1], width, height],
            [pitch, row_pitch(addressing) / 4, (rows / 4) as u32, 0],
        ];
        let toggles = addressing.toggles[..2].as_flattened().iter().map(|&mask| u32::from(mask));
        let words: Vec<u32> = header.into_iter().flatten().chain(toggles).collect();
        let (contents, usage) = (bytemuck::cast_slice(&words), wgpu::BufferUsages::UNIFORM);
        let plane = device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage });
        let entries: Vec<_> = (0..)
            .zip([&plane, arena])
            .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() })
            .collect();
        let layout = &pipeline.get_bind_group_layout(0);
        let group = device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries });
        let mut pass = batch.compute_pass();
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups((width * element_bytes).div_ceil(4 * GROUP[0]), height.div_ceil(GROUP[1]), 1);
    }
}

fn new_pipeline(device: &wgpu::Device, direction: TileDirection) -> wgpu::ComputePipeline {
    device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: Some("tiler"),
        layout: None,
        module: &device.create_shader_module(wgpu::include_wgsl!("tiler.wgsl")),
        entry_point: Some(if direction == TileDirection::Tile { "tile" } else { "detile" }),
        compilation_options: Default::default(),
        cache: None,
    })
}

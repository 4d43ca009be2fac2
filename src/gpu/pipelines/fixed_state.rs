//! The fixed-function state of a render pipeline.

use smallvec::SmallVec;
use wgpu::VertexStepMode;

use crate::translate::{ENTRY_POINT, HostFetch};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FixedState {
    pub primitive: wgpu::PrimitiveState,
    pub colour: SmallVec<[Option<wgpu::ColorTargetState>; 2]>,
    pub depth_stencil: Option<wgpu::DepthStencilState>,
}

/// Buffer n holds attribute n, which is whole words at the start of each record.
pub struct VertexBuffer {
    pub words: u32,
    pub stride: u32,
    pub per_instance: bool,
}

impl VertexBuffer {
    /// The guest indices of each host vertex's triangle.
    pub const TRIANGLES: Self = Self { words: 3, stride: 12, per_instance: false };
}

impl From<&HostFetch> for VertexBuffer {
    fn from(&HostFetch { words, stride, per_instance, .. }: &HostFetch) -> Self {
        Self { words, stride, per_instance }
    }
}

impl FixedState {
    pub fn create_pipeline(
        &self,
        device: &wgpu::Device,
        layout: &wgpu::PipelineLayout,
        [vertex, pixel]: [&wgpu::ShaderModule; 2],
        buffers: &[VertexBuffer],
    ) -> wgpu::RenderPipeline {
        use wgpu::VertexFormat::{Uint32, Uint32x2, Uint32x3, Uint32x4};
        let attributes = Vec::from_iter((0..).zip(buffers).map(|(shader_location, buffer)| {
            let format = [Uint32, Uint32x2, Uint32x3, Uint32x4][buffer.words as usize - 1];
            [wgpu::VertexAttribute { format, offset: 0, shader_location }]
        }));
        let buffers = Vec::from_iter(buffers.iter().zip(&attributes).map(|(buffer, attributes)| {
            let step_mode = if buffer.per_instance { VertexStepMode::Instance } else { VertexStepMode::Vertex };
            Some(wgpu::VertexBufferLayout { array_stride: buffer.stride.into(), step_mode, attributes })
        }));
        device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: Some(layout),
            vertex: wgpu::VertexState {
                module: vertex,
                entry_point: Some(ENTRY_POINT),
                compilation_options: Default::default(),
                buffers: &buffers,
            },
            primitive: self.primitive,
            depth_stencil: self.depth_stencil.clone(),
            multisample: Default::default(),
            fragment: Some(wgpu::FragmentState {
                module: pixel,
                entry_point: Some(ENTRY_POINT),
                compilation_options: Default::default(),
                targets: &self.colour,
            }),
            multiview_mask: None,
            cache: None,
        })
    }
}

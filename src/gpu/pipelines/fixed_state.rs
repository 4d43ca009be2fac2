//! The fixed-function state of a render pipeline.

use smallvec::SmallVec;

use crate::translate::ENTRY_POINT;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FixedState {
    pub primitive: wgpu::PrimitiveState,
    pub colour: SmallVec<[Option<wgpu::ColorTargetState>; 2]>,
    pub depth_stencil: Option<wgpu::DepthStencilState>,
}

impl FixedState {
    /// With `triangle_buffer`, the vertex module's one attribute is its triangle's guest indices.
    pub fn create_pipeline(
        &self,
        device: &wgpu::Device,
        layout: &wgpu::PipelineLayout,
        [vertex, pixel]: [&wgpu::ShaderModule; 2],
        triangle_buffer: bool,
    ) -> wgpu::RenderPipeline {
        let triangles = [Some(wgpu::VertexBufferLayout {
            array_stride: wgpu::VertexFormat::Uint32x3.size(),
            step_mode: wgpu::VertexStepMode::Vertex,
            attributes: &wgpu::vertex_attr_array![0 => Uint32x3],
        })];
        device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: Some(layout),
            vertex: wgpu::VertexState {
                module: vertex,
                entry_point: Some(ENTRY_POINT),
                compilation_options: Default::default(),
                buffers: if triangle_buffer { &triangles } else { &[] },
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

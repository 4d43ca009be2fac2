//! Copies depth by drawing, since wgpu copies it only between depth textures of one format.

use rustc_hash::FxHashMap;
use wgpu::{TextureFormat, TextureUsages};

use super::mirror::{PlaneIndex, ViewKey};
use crate::gpu::batch::{Attachments, Clear, ColourAttachment, CommandBatch};
use crate::gpu::device::Device;
use crate::gpu::texture_upload::TextureUpload;

/// A pipeline for each target format.
#[derive(Default)]
pub struct DepthBlits(FxHashMap<TextureFormat, wgpu::RenderPipeline>);

impl DepthBlits {
    pub fn depth_to_colour(
        &mut self,
        batch: &mut CommandBatch,
        depth: &wgpu::Texture,
        plane: PlaneIndex,
        target: ColourAttachment,
    ) {
        let (levels, layers) = (plane.level..plane.level + 1, plane.slice..plane.slice + 1);
        let view = ViewKey { dimension: wgpu::TextureViewDimension::D2, levels, layers }.descriptor();
        let source = depth.create_view(&wgpu::TextureViewDescriptor { aspect: plane.aspect, ..view });
        let format = target.0.texture().format();
        self.draw(batch, &source, format, &Attachments::one_colour(target));
    }

    pub fn depth_as_floats(
        &mut self,
        batch: &mut CommandBatch,
        depth: &wgpu::Texture,
        plane: PlaneIndex,
        size: wgpu::Extent3d,
    ) -> wgpu::Texture {
        let usage = TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC | TextureUsages::TEXTURE_BINDING;
        let floats = float_texture(&batch.device, size, usage);
        self.depth_to_colour(batch, depth, plane, (floats.create_view(&Default::default()), None));
        floats
    }

    pub fn load_depth(
        &mut self,
        batch: &mut CommandBatch,
        floats: Vec<u8>,
        size: wgpu::Extent3d,
        target: wgpu::TextureView,
    ) {
        let source = float_texture(&batch.device, size, TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_DST);
        batch.write_texture(TextureUpload::of_whole(&source), || Ok(vec![floats]));
        self.floats_to_depth(batch, &source, target);
    }

    pub fn floats_to_depth(&mut self, batch: &mut CommandBatch, source: &wgpu::Texture, target: wgpu::TextureView) {
        let format = target.texture().format();
        self.draw(batch, &source.create_view(&Default::default()), format, &Attachments::only_depth(target));
    }

    fn draw(&mut self, batch: &mut CommandBatch, source: &wgpu::TextureView, format: TextureFormat, to: &Attachments) {
        let pipeline = self.0.entry(format).or_insert_with(|| new_pipeline(&batch.device, format));
        let binding = u32::from(format.has_depth_aspect());
        let group = batch.device.wgpu.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry { binding, resource: wgpu::BindingResource::TextureView(source) }],
        });
        let mut pass = batch.begin(to, Clear::default());
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.draw(0..3, 0..1);
    }
}

fn float_texture(device: &Device, size: wgpu::Extent3d, usage: TextureUsages) -> wgpu::Texture {
    device.plain_texture(size, TextureFormat::R32Float, usage)
}

fn new_pipeline(device: &Device, format: TextureFormat) -> wgpu::RenderPipeline {
    let module = device.wgpu.create_shader_module(wgpu::include_wgsl!("depth_blit.wgsl"));
    let to_depth = format.has_depth_aspect();
    let colour = [Some(format.into())];
    device.wgpu.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some("depth blit"),
        layout: None,
        vertex: wgpu::VertexState {
            module: &module,
            entry_point: Some("cover"),
            compilation_options: Default::default(),
            buffers: &[],
        },
        primitive: Default::default(),
        depth_stencil: to_depth.then(|| wgpu::DepthStencilState {
            format,
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::Always),
            stencil: Default::default(),
            bias: Default::default(),
        }),
        multisample: Default::default(),
        fragment: Some(wgpu::FragmentState {
            module: &module,
            entry_point: Some(if to_depth { "to_depth" } else { "to_colour" }),
            compilation_options: Default::default(),
            targets: if to_depth { &[] } else { &colour },
        }),
        multiview_mask: None,
        cache: None,
    })
}

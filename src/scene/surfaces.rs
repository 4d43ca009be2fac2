//! Textures and targets.

use super::{Scene, base_words};
use crate::capture::Address;
use crate::pm4::layout::{Surface, SurfaceDimension, SurfaceLayout, SwizzleMode};
use crate::pm4::{CompareFunction, Format, Register};

const DEPTH_SWIZZLE: SwizzleMode = SwizzleMode(24);

/// A linear 2D surface of one level that has no memory yet. Change its fields for other shapes.
pub const fn shape(format: Format, width: u32, height: u32) -> Surface {
    let (base, swizzle) = (Address::NULL, SwizzleMode::LINEAR);
    Surface {
        base,
        format,
        dimension: SurfaceDimension::D2,
        width,
        height,
        slices: 1,
        levels: 1,
        swizzle,
        samples: 1,
        pitch: None,
    }
}

impl Scene {
    pub fn layout(&self, surface: &Surface) -> SurfaceLayout {
        SurfaceLayout::new(*surface, self.config).unwrap()
    }

    /// Gives a shape zeroed memory. What its base holds stays in the low bits, as the pipe and bank xor.
    pub fn surface(&mut self, shape: Surface) -> Surface {
        Surface { base: self.allocate(self.layout(&shape).bytes()) + shape.base.get(), ..shape }
    }

    /// Gives a shape memory, and has the CPU tile each level into it from packed rows, slice after slice.
    pub fn texture(&mut self, shape: Surface, levels: &[impl AsRef<[u8]>]) -> Surface {
        let surface = self.surface(shape);
        let layout = self.layout(&surface);
        let mut memory = vec![0; layout.bytes() as usize];
        for (level, packed) in (0..).zip(levels) {
            assert_eq!(packed.as_ref().len() as u64, surface.level_bytes(level), "the size of level {level}");
            let addressing = layout.level_addressing(level);
            addressing.tile(0..addressing.extent[2], packed.as_ref(), &mut memory[addressing.offset as usize..]);
        }
        self.writer.write(layout.start(), &memory).unwrap();
        surface
    }

    /// A new linear surface, bound as the first colour target.
    pub fn target(&mut self, format: Format, width: u32, height: u32) -> Surface {
        let surface = self.surface(shape(format, width, height));
        self.bind_colour(0, &surface, 0, 0);
        surface
    }

    /// Binds a level and slice, to be fed four 32-bit channels, and fits the viewport to it.
    pub fn bind_colour(&mut self, index: u32, surface: &Surface, level: u32, slice: u32) {
        const ALL_32_BITS: u32 = 9;
        let [low, high] = base_words(surface.base);
        let mut fields = (0..32).flat_map(|packing| (0..8).map(move |number| (packing, number)));
        let (packing, number) = fields.find(|&(p, n)| Format::from_colour_info(p, n) == Some(surface.format)).unwrap();
        let size = (surface.levels - 1) << 28 | (surface.width - 1) << 14 | (surface.height - 1);
        let tiling = (surface.dimension as u32) << 24 | u32::from(surface.swizzle.0) << 14 | (surface.slices - 1);
        self.set(Register::CB_COLOR0_BASE.plus(index * 15), low);
        self.set(Register::CB_COLOR0_BASE_EXT.plus(index), high);
        self.set(Register::CB_COLOR0_VIEW.plus(index * 15), level << 26 | slice << 13 | slice);
        self.set(Register::CB_COLOR0_INFO.plus(index * 15), number << 8 | packing << 2);
        self.set(Register::CB_COLOR0_ATTRIB2.plus(index), size);
        self.set(Register::CB_COLOR0_ATTRIB3.plus(index), 1 << 27 | tiling);
        self.set_bits(Register::CB_SHADER_MASK, 0xf << (4 * index), 0xf << (4 * index));
        self.set_bits(Register::SPI_SHADER_COL_FORMAT, 0xf << (4 * index), ALL_32_BITS << (4 * index));
        let [width, height, _] = surface.level_extent(level);
        self.viewport([0, 0, width, height]);
    }

    pub fn unbind_colour(&mut self, index: u32) {
        self.set(Register::CB_COLOR0_INFO.plus(index * 15), 0);
        self.set_bits(Register::CB_SHADER_MASK, 0xf << (4 * index), 0);
        self.set_bits(Register::SPI_SHADER_COL_FORMAT, 0xf << (4 * index), 0);
    }

    /// A new 32-bit depth surface, all 0.0 and not yet bound.
    pub fn depth_surface(&mut self, width: u32, height: u32) -> Surface {
        self.surface(Surface { swizzle: DEPTH_SWIZZLE, ..shape(Format::from_depth_info(3).unwrap(), width, height) })
    }

    pub fn bind_depth(&mut self, surface: Option<&Surface>) {
        let Some(surface) = surface else { return self.set(Register::DB_Z_INFO, 0) };
        let format = (1..4).find(|&format| Format::from_depth_info(format) == Some(surface.format)).unwrap();
        let [low, high] = base_words(surface.base);
        self.set(Register::DB_Z_INFO, u32::from(surface.swizzle.0) << 4 | format);
        self.set(Register::DB_DEPTH_SIZE_XY, (surface.height - 1) << 16 | (surface.width - 1));
        // The write base is two registers after the read base.
        for copy in [0, 2] {
            self.set(Register::DB_Z_READ_BASE.plus(copy), low);
            self.set(Register::DB_Z_READ_BASE_HI.plus(copy), high);
        }
    }

    /// A new stencil surface, all 0 and not yet bound.
    pub fn stencil_surface(&mut self, width: u32, height: u32) -> Surface {
        self.surface(Surface { swizzle: DEPTH_SWIZZLE, ..shape(Format::STENCIL, width, height) })
    }

    /// It takes its size from the bound depth surface.
    pub fn bind_stencil(&mut self, surface: &Surface) {
        let [low, high] = base_words(surface.base);
        self.set(Register::DB_STENCIL_INFO, u32::from(surface.swizzle.0) << 4 | 1);
        for copy in [0, 2] {
            self.set(Register::DB_STENCIL_READ_BASE.plus(copy), low);
            self.set(Register::DB_STENCIL_READ_BASE_HI.plus(copy), high);
        }
    }

    pub fn depth_test(&mut self, compare: CompareFunction, write: bool) {
        self.set_bits(Register::DB_DEPTH_CONTROL, 0x76, (compare as u32) << 4 | u32::from(write) << 2 | 2);
    }

    /// Maps clip space to this box of pixels, with y = -1 at the top and z from 0 to 1.
    pub fn viewport(&mut self, [x, y, width, height]: [u32; 4]) {
        let [x, y, half_width, half_height] = [x as f32, y as f32, width as f32 / 2.0, height as f32 / 2.0];
        self.set_floats(
            Register::PA_CL_VPORT_XSCALE,
            &[half_width, x + half_width, half_height, y + half_height, 1.0, 0.0],
        );
    }
}

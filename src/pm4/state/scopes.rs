//! Which of the register table's scopes hold for a draw.

use smallvec::SmallVec;

use super::{COLOUR_TARGETS, DrawState, PolygonMode, Primitive, VertexMode};
use crate::pm4::field::{PA_SC_MODE_CNTL_0, RegisterField, SPI_PS_INPUT_ADDR};
use crate::pm4::scope::Scopes;
use crate::pm4::{Numeric, Register, Registers};

impl DrawState {
    /// The scopes of the whole draw, and those of the targets and attributes with each number.
    pub(super) fn scopes(&self, registers: &Registers) -> (Scopes, SmallVec<[Scopes; COLOUR_TARGETS]>) {
        let (primitive, is_legacy) = (self.primitive, self.vertex.mode == VertexMode::Legacy);
        let (points, polygons) = (primitive == Primitive::Points, primitive.is_polygons());
        let draw = Scopes::holding([
            (Scopes::DRAW, true),
            (Scopes::LEGACY, is_legacy),
            (Scopes::NGG, !is_legacy),
            (Scopes::GENERAL_NGG, self.vertex.mode == VertexMode::General && self.geometry.is_none()),
            (Scopes::HULL, self.geometry.as_ref().is_some_and(|state| state.hull.is_some())),
            (Scopes::GEOMETRY, self.geometry.as_ref().is_some_and(|state| state.geometry.is_some())),
            (Scopes::POINTS, points),
            (Scopes::LINES, primitive.is_lines() || (polygons && self.raster.polygon_mode == PolygonMode::Lines)),
            (Scopes::LINE_PRIMITIVES, primitive.is_lines()),
            (Scopes::TRIANGLES, polygons),
            (Scopes::QUADS, matches!(primitive, Primitive::Quads | Primitive::QuadStrip | Primitive::Polygon)),
            (Scopes::RECTANGLES, primitive == Primitive::Rectangles),
            (Scopes::OUTLINES, polygons && self.raster.polygon_mode != PolygonMode::Fill),
            (Scopes::CLIPS, self.clip.enabled),
            (Scopes::USER_PLANES, self.clip.user_planes != 0),
            (Scopes::SMOOTHED, registers.flag(PA_SC_MODE_CNTL_0::MSAA_ENABLE) && self.multisample.count == 1),
            (Scopes::SAMPLES, self.multisample.count > 1),
            (Scopes::SHARED_SHADING, !self.multisample.is_centred() && !self.multisample.shades_samples),
            (Scopes::SAMPLE_SHADING, self.multisample.shades_samples),
            (Scopes::LAYERS, self.layers() > 1),
            (Scopes::DEPTH, self.depth.is_some()),
        ]);
        let attributes = self.pixel.as_ref().map_or(0, |pixel| pixel.attributes.len());
        let targets = self.colour.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        let numbered = |index| self.target_scopes(index) | Scopes::holding([(Scopes::ATTRIBUTE, index < attributes)]);
        (draw | self.pixel_scopes(registers), (0..attributes.max(targets)).map(numbered).collect())
    }

    fn pixel_scopes(&self, registers: &Registers) -> Scopes {
        use SPI_PS_INPUT_ADDR::*;
        let Some(pixel) = &self.pixel else { return Scopes::NONE };
        let any = |fields: &[RegisterField]| {
            fields.iter().any(|field| field.of(registers.get(Register::SPI_PS_INPUT_ENA)) != 0)
        };
        let varies = pixel.attributes.iter().any(|attribute| attribute.parameter.is_some() && !attribute.flat);
        Scopes::holding([
            (Scopes::PIXEL, true),
            (Scopes::INTERPOLATES, varies || any(&[POS_X_FLOAT_ENA.first(4), POS_FIXED_PT_ENA])),
            (Scopes::LINEAR_INPUTS, varies && any(&[LINEAR_SAMPLE_ENA.first(3)])),
            (Scopes::EXPORTS_DEPTH, pixel.exports_depth),
            (Scopes::ALPHA_TO_MASK, self.multisample.alpha_to_coverage),
        ])
    }

    fn target_scopes(&self, index: usize) -> Scopes {
        let written = self.colour.get(index).and_then(Option::as_ref).filter(|target| target.write_mask != 0);
        written.map_or(Scopes::NONE, |target| {
            let normalized = matches!(target.surface.format.numeric, Numeric::Unorm | Numeric::Snorm | Numeric::Srgb);
            Scopes::holding([
                (Scopes::TARGET, true),
                (Scopes::BLENDED, target.blend.is_some()),
                (Scopes::NORMALIZED, normalized),
            ])
        })
    }
}

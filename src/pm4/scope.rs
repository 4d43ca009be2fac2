//! The situations in which a field matters. The register table names them.

use std::ops::BitOr;

macro_rules! scopes {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        #[expect(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Position {
            $($name,)*
        }

        impl Scopes {
            $($(#[$doc])* pub const $name: Self = Self(1 << Position::$name as u32);)*

            const NAMED: &[(&str, Self)] = &[$((stringify!($name), Self::$name)),*];
        }
    };
}

/// A set of situations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scopes(u64);

scopes! {
    DRAW,
    DISPATCH,
    /// The vertex program runs in the hardware VS stage.
    LEGACY,
    NGG,
    /// The NGG program makes its own primitives, and runs in the host's vertex stage.
    GENERAL_NGG,
    /// There is a hull stage.
    HULL,
    /// There is a geometry stage.
    GEOMETRY,
    POINTS,
    /// Lines, or outlined polygons.
    LINES,
    LINE_PRIMITIVES,
    /// Any polygons.
    TRIANGLES,
    /// Polygons of more than three vertices.
    QUADS,
    RECTANGLES,
    /// Polygons that are not filled.
    OUTLINES,
    /// Clipping is on.
    CLIPS,
    USER_PLANES,
    /// PA_SC_MODE_CNTL_0.MSAA_ENABLE is set, and the targets have one sample.
    SMOOTHED,
    /// The targets have several samples.
    SAMPLES,
    /// They lie apart, and one run of the pixel program serves all of a pixel's.
    SHARED_SHADING,
    /// The pixel program runs for each sample.
    SAMPLE_SHADING,
    /// A target's view has several slices.
    LAYERS,
    /// There is a depth or stencil surface.
    DEPTH,
    /// There is a pixel program.
    PIXEL,
    /// The pixel program has an input that varies over a primitive.
    INTERPOLATES,
    /// The pixel program has barycentrics without perspective.
    LINEAR_INPUTS,
    EXPORTS_DEPTH,
    /// Alpha to coverage is on.
    ALPHA_TO_MASK,
    /// The pixel program has the attribute with this register's number.
    ATTRIBUTE,
    /// The draw writes the colour target with this register's number.
    TARGET,
    /// That target is blended.
    BLENDED,
    /// That target's format is UNORM, SNORM or sRGB.
    NORMALIZED,
    /// The buffer has records.
    RECORDS,
    IMAGE,
    /// The image's view has several levels.
    LEVELS,
    /// The image's MIN_LOD lies past its first level.
    MIN_LOD,
    /// The image is 3D, and the sampler's Z_FILTER is not its XY filter.
    OWN_Z_FILTER,
}

impl Scopes {
    pub const NONE: Self = Self(0);
    /// Those that differ between the registers of a numbered series.
    pub(super) const NUMBERED: Self = Self(Self::ATTRIBUTE.0 | Self::TARGET.0 | Self::BLENDED.0 | Self::NORMALIZED.0);

    /// From names in lower case, joined by `+`.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let named = |name: &str| Self::NAMED.iter().find(|(known, _)| known.to_lowercase() == name);
        text.split('+').try_fold(Self::NONE, |all, name| Some(all | named(name)?.1))
    }

    /// Those of `scopes` whose condition holds.
    pub(super) fn holding<const N: usize>(scopes: [(Self, bool); N]) -> Self {
        scopes.into_iter().fold(Self::NONE, |all, (scope, holds)| if holds { all | scope } else { all })
    }

    pub(super) const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub(super) const fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Scopes {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

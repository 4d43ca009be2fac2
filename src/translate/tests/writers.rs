//! Sends every module that a test builds through the writers that wgpu uses for Direct3D and Metal.

use naga::back::{hlsl, msl};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

/// A module has these only if its adapter does.
const OPTIONAL: Capabilities =
    Capabilities::FLOAT64.union(Capabilities::CLIP_DISTANCES).union(Capabilities::EARLY_DEPTH_TEST);

/// Returns None if the module was built for an optional feature that the back end lacks.
fn validated(module: &naga::Module, supported: Capabilities) -> Option<ModuleInfo> {
    let validate =
        |capabilities| Validator::new(ValidationFlags::all(), capabilities).validate(module).map_err(Box::new);
    validate(supported).inspect_err(|_| _ = validate(supported | OPTIONAL).expect("naga accepts the module")).ok()
}

/// Does nothing without debug assertions, so that benchmarks measure the product alone.
pub fn check(module: &naga::Module) {
    if !cfg!(debug_assertions) {
        return;
    }
    // naga writes doubles in HLSL, but wgpu offers none on Direct3D.
    if let Some(info) = validated(module, hlsl::supported_capabilities() - Capabilities::FLOAT64) {
        let (options, pipeline) =
            (hlsl::Options { shader_model: hlsl::ShaderModel::V6_0, ..Default::default() }, Default::default());
        let written = hlsl::Writer::new(String::new(), &options, &pipeline).write(module, &info, None);
        assert!(written.expect("HLSL").entry_point_names[0].is_ok());
    }
    if let Some(info) = validated(module, msl::supported_capabilities()) {
        let options = msl::Options { lang_version: (2, 4), ..Default::default() };
        let (_, written) = msl::write_string(module, &info, &options, &Default::default()).expect("MSL");
        assert!(written.entry_point_names[0].is_ok());
    }
}

//! `wavelens doctor`: what this machine can do, and how to get what it lacks.

use std::fmt::Write as _;
use std::io::{self, Write};

use indicatif::HumanBytes;
use wgpu::Features;

use super::CommandStatus;
use crate::gpu::Device;
use crate::record;

/// Optional features, by what needs them.
const FEATURES: [(Features, &str); 8] = [
    (Features::TEXTURE_COMPRESSION_BC, "BC textures sampled without decoding them first"),
    (Features::TEXTURE_FORMAT_16BIT_NORM, "16-bit normalised surfaces"),
    (Features::FLOAT32_FILTERABLE, "filtering of 32-bit float textures"),
    (Features::DUAL_SOURCE_BLENDING, "dual-source blending"),
    (Features::CLIP_DISTANCES, "clip planes applied before pixel programs run"),
    (Features::POLYGON_MODE_LINE, "outlined polygons"),
    (Features::SHADER_F64, "64-bit float instructions"),
    (Features::TIMESTAMP_QUERY_INSIDE_PASSES, "device times of draws"),
];

/// Check the graphics adapter, the display and the drivers that recording needs
///
/// The exit status is 2 if captures cannot be replayed here, and otherwise 0.
#[derive(clap::Args)]
pub struct Arguments {
    /// Describe the adapter whose name contains this
    #[arg(long, value_name = "NAME")]
    adapter: Option<String>,
}

pub fn run(Arguments { adapter }: Arguments) -> anyhow::Result<CommandStatus> {
    let device = Device::open(adapter.as_deref());
    let mut report = format!("Wavelens {}\n\nReplay\n", env!("CARGO_PKG_VERSION"));
    match &device {
        Ok(device) => describe_device(&mut report, device),
        Err(error) => check(&mut report, false, &error.to_string()),
    }
    report.push_str("\nWindow\n");
    describe_display(&mut report);
    report.push_str("\nRecording\n");
    describe_recorder(&mut report);
    io::stdout().write_all(report.as_bytes())?;
    device.map(|_| CommandStatus::AllRan).map_err(|_| anyhow::anyhow!("captures cannot be replayed without an adapter"))
}

fn line(report: &mut String, label: &str, text: &str) {
    _ = writeln!(report, "  {label:8} {text}");
}

fn check(report: &mut String, is_there: bool, text: &str) {
    line(report, if is_there { "ok" } else { "missing" }, text);
}

fn describe_device(report: &mut String, device: &Device) {
    line(report, "adapter", &device.name());
    for other in Device::adapter_names().iter().filter(|&name| *name != device.name()) {
        line(report, "also", &format!("{other}; choose it with --adapter"));
    }
    let limits = device.limits();
    for limit in [
        format!("{} in a storage buffer binding", HumanBytes(limits.max_storage_buffer_binding_size)),
        format!("{} texels a side", limits.max_texture_dimension_2d),
        format!("{} textures in a stage", limits.max_sampled_textures_per_shader_stage),
        format!("{} colour targets", limits.max_color_attachments),
        format!("{} of workgroup memory", HumanBytes(limits.max_compute_workgroup_storage_size.into())),
    ] {
        line(report, "limit", &limit);
    }
    for (feature, purpose) in FEATURES {
        let is_there = device.features().contains(feature);
        let advice = if is_there { "" } else { "; try a newer driver or another adapter" };
        check(report, is_there, &format!("{purpose}{advice}"));
    }
}

fn describe_display(report: &mut String) {
    let named =
        |variable| Some(format!("{variable}={}", std::env::var(variable).ok().filter(|name| !name.is_empty())?));
    match ["WAYLAND_DISPLAY", "DISPLAY"].into_iter().find_map(named) {
        Some(display) => check(report, true, &display),
        None if cfg!(any(windows, target_os = "macos")) => check(report, true, "the system's desktop"),
        None => check(
            report,
            false,
            "a display: DISPLAY and WAYLAND_DISPLAY are unset; only the window and `live` need one",
        ),
    }
}

fn describe_recorder(report: &mut String) {
    let drivers = record::drivers();
    if drivers.is_empty() {
        check(report, false, "the recorder, which is built on Linux with glibc, for x86-64 and AArch64");
    }
    for record::Driver { purpose, debian_packages, installed } in drivers {
        let advice =
            if installed { String::new() } else { format!("; on Debian or Ubuntu: apt install {debian_packages}") };
        check(report, installed, &format!("Mesa's driver for {purpose}{advice}"));
    }
}

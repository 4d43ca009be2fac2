//! Tells the user why a program could not be recorded, or was recorded only in part.

use std::collections::BTreeSet;
use std::process::ExitStatus;

use super::protocol::UnsupportedRequest;
use super::system;
use crate::record::{Driver, Options, RecordProgress};

pub fn drivers() -> Vec<Driver> {
    let driver =
        |purpose, debian_packages, library| Driver { purpose, debian_packages, installed: system::can_load(library) };
    vec![
        driver("OpenGL programs", "libegl1 libegl-mesa0 libgl1-mesa-dri", c"libEGL_mesa.so.0"),
        driver("GLX programs", "libglx-mesa0 libgl1-mesa-dri", c"libGLX_mesa.so.0"),
        driver("Vulkan programs", "libvulkan1 mesa-vulkan-drivers", c"libvulkan_radeon.so"),
    ]
}

/// Such a problem matters only if nothing gets drawn: programs try one API after another.
pub fn prevents_drawing(problem: UnsupportedRequest) -> bool {
    !matches!(
        problem,
        UnsupportedRequest::SecondProcess
            | UnsupportedRequest::OtherQueue
            | UnsupportedRequest::SparseMemory
            | UnsupportedRequest::UserMemory
    )
}

pub fn explain(problem: UnsupportedRequest) -> &'static str {
    match problem {
        UnsupportedRequest::NoMesaEgl => {
            "Mesa's EGL (libEGL_mesa.so.0) is missing; on Debian or Ubuntu, install libegl-mesa0"
        }
        UnsupportedRequest::NoRadeonsi => {
            "Mesa fell back to software, because its radeonsi driver is missing or did not start; on Debian or \
             Ubuntu, install libgl1-mesa-dri"
        }
        UnsupportedRequest::NoRadv => {
            "Mesa's RADV driver (libvulkan_radeon.so) is missing; on Debian or Ubuntu, install mesa-vulkan-drivers"
        }
        UnsupportedRequest::ForeignWindow => {
            "the program wants a Wayland window; run it on X11, with WAYLAND_DISPLAY unset"
        }
        UnsupportedRequest::SecondProcess => {
            "a second process asked for the GPU and was refused; one can have it at a time"
        }
        UnsupportedRequest::OtherQueue => {
            "work for a copy or video queue is left out; only graphics and compute are recorded"
        }
        UnsupportedRequest::UserMemory => "a buffer in the program's own memory was asked for, and refused",
        UnsupportedRequest::SparseMemory => {
            "sparse memory bindings are left out; draws that use them will lack that memory"
        }
    }
}

pub fn still_waiting(options: &Options, problems: &BTreeSet<UnsupportedRequest>) -> String {
    let advice = obstacle(problems).unwrap_or("press Ctrl+C to give up");
    format!("{} has sent nothing to the GPU so far; {advice}", options.program.display())
}

fn obstacle(problems: &BTreeSet<UnsupportedRequest>) -> Option<&'static str> {
    problems.iter().copied().find(|&problem| prevents_drawing(problem)).map(explain)
}

/// Why a program made no submission.
pub fn idle_cause(
    options: &Options,
    problems: &BTreeSet<UnsupportedRequest>,
    own_status: Option<ExitStatus>,
) -> String {
    let ending = own_status.map_or("was stopped".to_owned(), |status| format!("ended ({status})"));
    let unknown = || {
        format!(
            "{} {ending} without submitting work to the GPU. It has to draw with OpenGL or Vulkan, and a window of its \
             own needs an X server (try xvfb-run)",
            options.program.display()
        )
    };
    obstacle(problems).map_or_else(unknown, str::to_owned)
}

/// Adds warnings for what is odd about a capture.
pub fn review_capture(
    options: &Options,
    problems: &BTreeSet<UnsupportedRequest>,
    own_status: Option<ExitStatus>,
    progress: &mut RecordProgress,
) {
    let program = options.program.display();
    if let Some(status) = own_status.filter(|status| !status.success()) {
        progress.warnings.push(format!("{program} failed ({status}); the capture ends at its last whole submission"));
    }
    match progress.skipped_frames {
        _ if progress.frames > 0 => {}
        0 => {
            let cause = obstacle(problems).unwrap_or("the program never swapped or presented");
            progress.warnings.push(format!("no frame is marked: {cause}"));
        }
        skipped => {
            progress.warnings.push(format!("{program} drew only {skipped} frames, and --skip left them all out"))
        }
    }
}

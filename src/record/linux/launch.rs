//! Starts a program with the stand-in around it. Only its own environment is changed.
//!
//! The library, the memory and the pipes have no names on disk: the program opens them through this process's
//! `/proc/PID/fd`, which works even after a launcher script has closed every descriptor that it inherited.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, IsTerminal, PipeReader, PipeWriter, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Context;
use serde_json::json;
use tempfile::TempDir;

use super::protocol::{self, Request};
use super::system;
use crate::record::{Options, Surfaces};

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/preload.so"));
const EGL_MANIFEST: &str = "egl.json";
const VULKAN_MANIFEST: &str = "vulkan.json";
/// How long a program has to end by itself before it is killed.
const GRACE: Duration = Duration::from_secs(2);

/// Settings that would steer the program to another driver.
const OTHER_DRIVERS: [&str; 11] = [
    "DRI_PRIME",
    "EGL_PLATFORM",
    "GALLIUM_DRIVER",
    "LIBGL_ALWAYS_INDIRECT",
    "LIBGL_ALWAYS_SOFTWARE",
    "LIBGL_DRI3_DISABLE",
    "MESA_LOADER_DRIVER_OVERRIDE",
    "MESA_VK_DEVICE_SELECT",
    "VK_ADD_DRIVER_FILES",
    "VK_LOADER_DRIVERS_DISABLE",
    "VK_LOADER_DRIVERS_SELECT",
];

/// The launched program, and whatever it starts.
pub struct ChildProcess {
    child: Child,
    /// Whether it leads a process group.
    has_group: bool,
    requests: Receiver<io::Result<Request>>,
    replies: Option<PipeWriter>,
    /// Keeps the request pipe open while the child runs, although it may not have opened the pipe yet.
    requests_held_open: Option<PipeWriter>,
    _kept_for_the_program: (TempDir, File, PipeReader),
}

impl ChildProcess {
    /// A program that `is_shown` its pictures gets windows, and stays with the terminal.
    pub fn launch(options: &Options, memory: &File, is_shown: bool) -> anyhow::Result<Self> {
        let mut library = system::anonymous_file(c"wavelens-preload")?;
        library.write_all(LIBRARY)?;
        let (request_reader, request_writer) = io::pipe()?;
        let (reply_reader, reply_writer) = io::pipe()?;

        let folder = tempfile::tempdir().map_err(crate::output::blame_temporary_folder)?;
        let meeting_place = std::path::absolute(folder.path())?;
        symlink(path_of(memory), meeting_place.join(protocol::MEMORY))?;
        symlink(path_of(&request_writer), meeting_place.join(protocol::REQUESTS))?;
        symlink(path_of(&reply_reader), meeting_place.join(protocol::REPLIES))?;
        // The two loaders happen to read the same form of manifest.
        let driver = json!({ "library_path": path_of(&library), "api_version": "1.3.0" });
        for name in [EGL_MANIFEST, VULKAN_MANIFEST] {
            fs::write(meeting_place.join(name), json!({ "file_format_version": "1.0.0", "ICD": driver }).to_string())?;
        }

        let mut command = command(options, &meeting_place, &path_of(&library));
        choose_windows(&mut command, is_shown && env::var_os("DISPLAY").is_some_and(|name| !name.is_empty()));
        if !is_shown {
            detach(&mut command);
        }
        let child = command.spawn().with_context(|| format!("cannot start {}", options.program.display()))?;
        Ok(Self {
            child,
            has_group: !is_shown,
            requests: read_requests(request_reader),
            replies: Some(reply_writer),
            requests_held_open: Some(request_writer),
            _kept_for_the_program: (folder, library, reply_reader),
        })
    }

    /// Disconnected once the child has ended and no process has the GPU.
    pub fn next_request(&mut self, timeout: Duration) -> Result<io::Result<Request>, RecvTimeoutError> {
        self.requests.recv_timeout(timeout).inspect_err(|_| {
            if self.status().is_some() {
                self.requests_held_open = None;
            }
        })
    }

    pub fn reply(&mut self) -> io::Result<()> {
        self.replies.as_mut().map_or(Ok(()), |replies| replies.write_all(&[0]))
    }

    fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    fn signal(&mut self, signal: i32) {
        if self.has_group {
            system::signal_group(self.child.id(), signal);
        } else if self.status().is_none() {
            system::signal(self.child.id(), signal);
        }
    }

    /// Ends the program. Gives its status if it had ended by itself.
    pub fn end(&mut self) -> Option<ExitStatus> {
        let own_status = self.status();
        self.signal(libc::SIGTERM);
        // The process that has the GPU ends at its next request, even if it has left the group.
        self.replies = None;
        let deadline = Instant::now() + GRACE;
        while self.status().is_none() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(10));
        }
        if self.status().is_none() {
            self.signal(libc::SIGKILL);
            let _ = self.child.wait();
        }
        own_status
    }
}

fn path_of(file: &impl AsRawFd) -> String {
    format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd())
}

fn read_requests(pipe: PipeReader) -> Receiver<io::Result<Request>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut requests = BufReader::new(pipe).lines().map(|line| line?.parse().map_err(io::Error::other));
        requests.try_for_each(|request| sender.send(request))
    });
    receiver
}

fn command(options: &Options, folder: &Path, library: &str) -> Command {
    let (radeonsi, radv) = match options.surfaces {
        Surfaces::Linear => ("nodma,nodcc,nohyperz,nofmask,nonggc,notiling", "nodma,nodcc,nohiz,nofmask,nonggc"),
        Surfaces::Tiled => ("nodma,nodcc,nohyperz,nofmask,nonggc", "nodma,nodcc,nohiz,nofmask,nonggc"),
        Surfaces::Stock => ("nodma", "nodma"),
    };
    let mut command = Command::new(&options.program);
    for variable in OTHER_DRIVERS {
        command.env_remove(variable);
    }
    if options.surfaces == Surfaces::Linear {
        command.env(protocol::NO_REUSE_VARIABLE, "1");
    }
    command
        .args(&options.arguments)
        .env(protocol::FOLDER_VARIABLE, folder)
        .env("__EGL_VENDOR_LIBRARY_FILENAMES", folder.join(EGL_MANIFEST))
        .env("__GLX_VENDOR_LIBRARY_NAME", "mesa")
        .env("VK_DRIVER_FILES", folder.join(VULKAN_MANIFEST))
        .env("VK_ICD_FILENAMES", folder.join(VULKAN_MANIFEST))
        .envs([
            ahead_of_the_users("LD_PRELOAD", library, ":"),
            ahead_of_the_users("AMD_DEBUG", radeonsi, ","),
            ahead_of_the_users("RADV_DEBUG", radv, ","),
            ahead_of_the_users("MESA_VK_WSI_DEBUG", "sw,noshm", ","),
        ]);
    command
}

/// Only an X server can show the stand-in's pictures, so toolkits are kept from choosing Wayland.
fn choose_windows(command: &mut Command, on_x11: bool) {
    let driver = if on_x11 { "x11" } else { "offscreen" };
    command.env("SDL_VIDEODRIVER", driver).env("SDL_VIDEO_DRIVER", driver).env_remove(protocol::X11_VARIABLE);
    if on_x11 {
        command.env(protocol::X11_VARIABLE, "1").env_remove("WAYLAND_DISPLAY").env("XDG_SESSION_TYPE", "x11");
    }
}

/// In a group of its own, a program can be ended with all that it started, and Ctrl+C reaches only the recorder.
fn detach(command: &mut Command) {
    command.process_group(0);
    // Outside the terminal's group, reading from the terminal would stop it.
    if io::stdin().is_terminal() {
        command.stdin(Stdio::null());
    }
}

fn ahead_of_the_users(variable: &'static str, ours: &str, separator: &str) -> (&'static str, OsString) {
    let mut list = OsString::from(ours);
    if let Some(theirs) = env::var_os(variable).filter(|theirs| !theirs.is_empty()) {
        list.extend([separator.into(), theirs]);
    }
    (variable, list)
}

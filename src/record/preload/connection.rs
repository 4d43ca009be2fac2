//! The program's end of the connection to the recorder.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::thread;
use std::time::Duration;

use crate::native;
use crate::protocol::{self, Request, UnsupportedRequest};

/// Writes of up to this many bytes reach a pipe in one piece.
const PIPE_BUF: usize = 4096;
/// How long a program has to end by itself once the recorder has gone.
const GRACE: Duration = Duration::from_secs(2);

static FOLDER: LazyLock<PathBuf> =
    LazyLock::new(|| std::env::var_os(protocol::FOLDER_VARIABLE).unwrap_or_default().into());

unsafe extern "C" {
    safe fn _exit(status: i32) -> !;
}

pub fn memory_path() -> PathBuf {
    FOLDER.join(protocol::MEMORY)
}

pub fn open_memory() -> io::Result<File> {
    File::options().read(true).write(true).open(memory_path())
}

fn open_requests() -> io::Result<File> {
    File::options().write(true).open(FOLDER.join(protocol::REQUESTS))
}

/// Tells the recorder of a problem, from any process. If the recorder has gone, there is nobody to tell.
pub fn report(problem: UnsupportedRequest) {
    let line = format!("{}\n", Request::Report(problem));
    let _ = open_requests().and_then(|mut pipe| pipe.write_all(line.as_bytes()));
}

/// The connection of the one process that has the GPU.
pub struct Connection {
    requests: BufWriter<File>,
    /// Locked, which keeps other processes out until this one ends.
    replies: File,
    memory: File,
}

impl Connection {
    pub fn claim() -> io::Result<Self> {
        let replies = File::open(FOLDER.join(protocol::REPLIES))?;
        replies.try_lock().inspect_err(|_| report(UnsupportedRequest::SecondProcess))?;
        let memory = open_memory()?;
        end_with_the_recorder(replies.try_clone()?)?;
        let mut link = Self { requests: BufWriter::with_capacity(PIPE_BUF, open_requests()?), replies, memory };
        link.ask(Request::Begin);
        Ok(link)
    }

    /// Queues a request that has no answer.
    pub fn send(&mut self, request: Request) {
        end_unless(self.requests.write_all(format!("{request}\n").as_bytes()));
    }

    pub fn write_memory(&self, offset: u64, bytes: &[u8]) {
        end_unless(self.memory.write_all_at(bytes, offset));
    }

    pub fn read_memory(&self, offset: u64, into: &mut [u8]) {
        end_unless(self.memory.read_exact_at(into, offset));
    }

    /// Sends a request and waits for its answer.
    pub fn ask(&mut self, request: Request) {
        self.send(request);
        end_unless(self.requests.flush().and_then(|()| self.replies.read_exact(&mut [0])));
    }
}

/// A program that waits for input or for a fence makes no request, and so would never find that the recorder has gone.
fn end_with_the_recorder(replies: File) -> io::Result<()> {
    let watch = move || {
        if native::wait_for(replies.as_fd(), 0) & native::POLLHUP != 0 {
            thread::sleep(GRACE);
            _exit(0);
        }
    };
    native::without_signals(|| thread::Builder::new().name("wavelens".into()).spawn(watch)).map(drop)
}

/// Without the recorder the program has no GPU and no window, so it ends. Exit handlers would call the driver again.
fn end_unless(connected: io::Result<()>) {
    if connected.is_err() {
        _exit(0);
    }
}

//! Running a parser in a child process, under limits of time and memory.
//!
//! The child is this very program. A function that runs before `main` sees the variable, does the job and exits, so a
//! program that embeds the library needs no second binary and no call of its own.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, MAX_FILE_BYTES, MAX_MEMORY_BYTES, MAX_SECONDS, Result};
use crate::workbook::{self, Formulas, Sheet, SheetEdit};
use crate::{Extent, Rendered, Text, extract, pdf, word};

const VARIABLE: &str = "FS_SERVER_DOCUMENT_CHILD";
/// Nothing is sent until the child has said this. If the library is a plug-in, the program may be an interpreter.
const GREETING: &str = concat!("documents ", env!("CARGO_PKG_VERSION"), "\n");
const STACK_BYTES: usize = 64 << 20;
const POLL: Duration = Duration::from_millis(20);
const OUT_OF_TIME: i32 = 71;
const OUT_OF_MEMORY: i32 = 72;

/// Asked now and then while a child works. If it says no, the child is ended.
pub type KeepWaiting<'a> = &'a dyn Fn() -> bool;

/// A request is this as a line of JSON, and then the file. A reply is a `Result` as a line, and then any new file.
#[derive(Serialize, Deserialize)]
enum Job {
    Read,
    ReadStretches,
    ReviseWord(String),
    AppendToWord(String),
    Render {
        page: usize,
        side: u16,
    },
    /// The length of each file.
    JoinPdfs(Vec<usize>),
    PackAttachments,
    ReadMaker,
    Measure,
    ReadWorkbook,
    EditWorkbook(SheetEdit),
}

/// The text of a document.
pub fn read(bytes: &[u8], keep_waiting: KeepWaiting) -> Result<Text> {
    Ok(run(&Job::Read, bytes, keep_waiting)?.0)
}

/// The text of a DOCX in stretches. The first and every second one are its own words, and the others are what a read adds.
pub fn word_stretches(bytes: &[u8], keep_waiting: KeepWaiting) -> Result<Vec<String>> {
    Ok(run(&Job::ReadStretches, bytes, keep_waiting)?.0)
}

/// A DOCX, changed so that it reads as `text`. The result has been read back.
pub fn revise_word(bytes: &[u8], text: String, keep_waiting: KeepWaiting) -> Result<Vec<u8>> {
    Ok(run::<()>(&Job::ReviseWord(text), bytes, keep_waiting)?.1)
}

/// A DOCX with this at its end. The result has been read back.
pub fn append_to_word(bytes: &[u8], markdown: String, keep_waiting: KeepWaiting) -> Result<Vec<u8>> {
    Ok(run::<()>(&Job::AppendToWord(markdown), bytes, keep_waiting)?.1)
}

/// A PDF's page, from 1, as rows of red, green and blue bytes. Its longer side has `side` pixels.
pub fn render_page(bytes: &[u8], page: usize, side: u16, keep_waiting: KeepWaiting) -> Result<(Rendered, Vec<u8>)> {
    run(&Job::Render { page, side }, bytes, keep_waiting)
}

/// The pages of these PDFs as one file, without their bookmarks.
pub fn join_pdfs(files: &[Vec<u8>], keep_waiting: KeepWaiting) -> Result<Vec<u8>> {
    Ok(run::<()>(&Job::JoinPdfs(files.iter().map(Vec::len).collect()), &files.concat(), keep_waiting)?.1)
}

/// The attachments of saved mail, as a zip file.
pub fn attachments(bytes: &[u8], keep_waiting: KeepWaiting) -> Result<Vec<u8>> {
    Ok(run::<()>(&Job::PackAttachments, bytes, keep_waiting)?.1)
}

/// Whether this library made the file, and no other program has saved it since.
pub fn is_made_here(bytes: &[u8], keep_waiting: KeepWaiting) -> Result<bool> {
    Ok(run::<Option<String>>(&Job::ReadMaker, bytes, keep_waiting)?.0.is_some_and(|maker| maker == crate::MAKER))
}

/// A document's length, if it has one.
pub fn extent(bytes: &[u8], keep_waiting: KeepWaiting) -> Result<Option<Extent>> {
    Ok(run(&Job::Measure, bytes, keep_waiting)?.0)
}

/// The values of an XLSX, XLS or ODS file. A formula with no stored result is computed where that is plain.
pub fn read_workbook(bytes: &[u8], keep_waiting: KeepWaiting) -> Result<Vec<Sheet>> {
    Ok(run(&Job::ReadWorkbook, bytes, keep_waiting)?.0)
}

/// An XLSX after an edit.
pub fn edit_workbook(bytes: &[u8], edit: SheetEdit, keep_waiting: KeepWaiting) -> Result<(Vec<u8>, Formulas)> {
    run(&Job::EditWorkbook(edit), bytes, keep_waiting).map(|(formulas, file)| (file, formulas))
}

pub(crate) fn check_size(size: u64) -> Result<()> {
    if size > MAX_FILE_BYTES {
        return Err(Error::TooLarge(format!("a document can have {} MiB", MAX_FILE_BYTES >> 20)));
    }
    Ok(())
}

fn spawn() -> std::io::Result<Child> {
    // On Linux this is the running program even after an upgrade has replaced its file.
    let own = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = Command::new(own);
    // Any other program refuses the flag.
    command.arg("--read-a-document-for-fs-server").env(VARIABLE, "1");
    #[cfg(windows)]
    {
        const CREATE_NO_WINDOW: u32 = 0x0800_0000;
        std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NO_WINDOW);
    }
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()
}

fn exchange<T: DeserializeOwned>(
    mut input: impl Write,
    output: impl Read,
    job: &Job,
    bytes: &[u8],
) -> Option<Result<(T, Vec<u8>)>> {
    let mut output = BufReader::new(output);
    let mut greeting = [0; GREETING.len()];
    if output.read_exact(&mut greeting).is_err() || greeting != GREETING.as_bytes() {
        return Some(Err(Error::System("this program cannot start a copy of itself to read documents".into())));
    }
    input.write_all(format!("{}\n", serde_json::to_string(job).ok()?).as_bytes()).ok()?;
    input.write_all(bytes).ok()?;
    drop(input);
    let mut line = String::new();
    let mut file = Vec::new();
    output.read_line(&mut line).ok()?;
    output.read_to_end(&mut file).ok()?;
    let (outcome, length): (Result<T>, usize) = serde_json::from_str(&line).ok()?;
    (file.len() == length).then(|| outcome.map(|value| (value, file)))
}

fn run<T: DeserializeOwned + Send>(job: &Job, bytes: &[u8], keep_waiting: KeepWaiting) -> Result<(T, Vec<u8>)> {
    check_size(bytes.len() as u64)?;
    let mut child = spawn()?;
    let pipes = child.stdin.take().zip(child.stdout.take());
    let deadline = Instant::now() + Duration::from_secs(MAX_SECONDS + 1);
    std::thread::scope(|scope| {
        let (sender, replies) = mpsc::channel();
        let talk = move || sender.send(pipes.and_then(|(input, output)| exchange(input, output, job, bytes))).is_ok();
        let outcome = match std::thread::Builder::new().spawn_scoped(scope, talk) {
            Err(error) => Some(Err(error.into())),
            Ok(_) => loop {
                match replies.recv_timeout(POLL) {
                    Err(RecvTimeoutError::Timeout) if Instant::now() > deadline => break Some(Err(Error::Time)),
                    Err(RecvTimeoutError::Timeout) if !keep_waiting() => break Some(Err(Error::GivenUp)),
                    Err(RecvTimeoutError::Timeout) => {}
                    reply => break reply.ok().flatten(),
                }
            },
        };
        // A child that has ended keeps its own status.
        let _ = child.kill();
        let status = child.wait()?;
        outcome.unwrap_or_else(|| Err(failure(status)))
    })
}

fn failure(status: ExitStatus) -> Error {
    match status.code() {
        Some(OUT_OF_TIME) => Error::Time,
        Some(OUT_OF_MEMORY) => Error::Memory,
        _ => Error::Crashed(status.to_string()),
    }
}

fn reply<T: Serialize>(outcome: Result<(T, Vec<u8>)>) -> serde_json::Result<(String, Vec<u8>)> {
    let (outcome, file) = outcome.map_or_else(|error| (Err(error), Vec::new()), |(value, file)| (Ok(value), file));
    Ok((serde_json::to_string(&(outcome, file.len()))?, file))
}

fn value<T: Serialize>(outcome: Result<T>) -> serde_json::Result<(String, Vec<u8>)> {
    reply(outcome.map(|value| (value, Vec::new())))
}

fn work() -> std::io::Result<()> {
    let mut output = std::io::stdout().lock();
    output.write_all(GREETING.as_bytes())?;
    output.flush()?;
    let mut input = std::io::stdin().lock();
    let mut line = String::new();
    let mut bytes = Vec::new();
    input.read_line(&mut line)?;
    input.read_to_end(&mut bytes)?;
    let (line, file) = match serde_json::from_str(&line)? {
        Job::Read => value(extract::text(&bytes)),
        Job::Measure => value(crate::extent::of(&bytes)),
        Job::ReadMaker => value(Ok(crate::extent::maker(&bytes))),
        Job::ReadStretches => value(word::stretches(&bytes, extract::PARTS)),
        Job::ReadWorkbook => value(workbook::sheets(&bytes)),
        Job::EditWorkbook(edit) => reply(workbook::edited(&bytes, &edit).map(|(file, formulas)| (formulas, file))),
        Job::ReviseWord(text) => reply(word::revised(&bytes, &text, extract::PARTS).map(|file| ((), file))),
        Job::AppendToWord(markdown) => reply(word::appended(&bytes, &markdown, extract::PARTS).map(|file| ((), file))),
        Job::Render { page, side } => reply(pdf::render(&bytes, page, side)),
        Job::JoinPdfs(lengths) => {
            let mut rest = &bytes[..];
            reply(
                pdf::join::joined(lengths.into_iter().filter_map(|length| rest.split_off(..length)))
                    .map(|file| ((), file)),
            )
        }
        Job::PackAttachments => reply(extract::mail::attachments(&bytes).map(|file| ((), file))),
    }?;
    output.write_all((line + "\n").as_bytes())?;
    output.write_all(&file)?;
    output.flush()
}

/// Works on one thread, and watches the limits on this one. Returns the exit code.
fn serve() -> i32 {
    let started = Instant::now();
    // A document is better read without this than not at all.
    let _ = sandbox::confine_self();
    let (sender, finished) = mpsc::channel();
    if std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || sender.send(work().is_ok())).is_err() {
        return 1;
    }
    loop {
        match finished.recv_timeout(POLL) {
            Err(RecvTimeoutError::Timeout) if started.elapsed().as_secs() >= MAX_SECONDS => return OUT_OF_TIME,
            Err(RecvTimeoutError::Timeout) => {}
            outcome => return i32::from(outcome != Ok(true)),
        }
        if memory_stats::memory_stats().is_some_and(|used| used.physical_mem > MAX_MEMORY_BYTES) {
            return OUT_OF_MEMORY;
        }
    }
}

// SAFETY: the job uses threads, the heap and the standard streams, which the C runtime has set up by now.
#[ctor::ctor(unsafe)]
fn serve_if_asked() {
    if std::env::var_os(VARIABLE).is_some() {
        std::process::exit(serve());
    }
}

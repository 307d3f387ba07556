//! The edge of llama.cpp: its one back end, its log, and loading.
#![expect(unsafe_code, reason = "llama-cpp-2 has no safe form of these calls")]

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_void};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::ptr::NonNull;
use std::sync::OnceLock;

use llama_cpp_2::gguf::GgufContext;
use llama_cpp_2::llama_backend::LlamaBackend;
use llama_cpp_2::model::LlamaModel;
use llama_cpp_sys_2 as sys;

// llama-cpp-sys-2 names these only for Microsoft's compiler. With the C++ library as a DLL, `std::call_once` crashes.
#[cfg(all(windows, target_env = "gnu"))]
#[link(name = "libstdc++.a", modifiers = "+verbatim")]
#[link(name = "advapi32")]
unsafe extern "C" {}

thread_local! {
    /// llama.cpp gives the cause of a failure only to its log.
    static FIRST_ERROR: RefCell<Option<String>> = const { RefCell::new(None) };
}

unsafe extern "C" fn log(level: sys::ggml_log_level, text: *const c_char, _: *mut c_void) {
    // SAFETY: llama.cpp passes a NUL-terminated string that lives for this call.
    let text = unsafe { CStr::from_ptr(text) }.to_string_lossy();
    tracing::trace!("{}", text.trim_end());
    if level == sys::GGML_LOG_LEVEL_ERROR {
        let cause = text.split_once(": ").map_or(&*text, |(_function, cause)| cause).trim().to_owned();
        let _ = FIRST_ERROR.try_with(|first| first.replace_with(|first| first.take().or(Some(cause))));
    }
}

/// The cause that llama.cpp logged on this thread, or else the error itself.
pub(super) fn cause(error: impl std::fmt::Display) -> String {
    FIRST_ERROR.take().unwrap_or_else(|| error.to_string())
}

/// Loads the best kernels for this CPU from the program's folder. Left to itself, llama.cpp would also run a library
/// that it finds in the working folder.
fn load_kernels() -> Result<(), String> {
    let program = std::env::current_exe().map_err(|error| format!("the program's own path is unknown: {error}"))?;
    let folder = program.parent().unwrap_or(&program);
    let name = c_path(folder)?;
    // SAFETY: `name` lives for the call, and no other thread has started llama.cpp.
    let cpu = unsafe {
        sys::ggml_backend_load_all_from_path(name.as_ptr());
        sys::ggml_backend_dev_by_type(sys::GGML_BACKEND_DEVICE_TYPE_CPU)
    };
    if cpu.is_null() {
        return Err(format!("the ggml-cpu libraries are missing from {}. Install the program again", folder.display()));
    }
    Ok(())
}

/// llama.cpp allows one back end for each process.
pub(super) fn backend() -> Result<&'static LlamaBackend, String> {
    static BACKEND: OnceLock<Result<LlamaBackend, String>> = OnceLock::new();
    let start = || {
        // SAFETY: `log` is valid for the life of the process and ignores the data pointer.
        unsafe {
            sys::llama_log_set(Some(log), std::ptr::null_mut());
            sys::mtmd_helper_log_set(Some(log), std::ptr::null_mut());
        }
        if cfg!(feature = "any-cpu") {
            load_kernels()?;
        }
        LlamaBackend::init().map_err(|error| error.to_string())
    };
    BACKEND.get_or_init(start).as_ref().map_err(Clone::clone)
}

/// Checks that `path` is a GGUF file, and returns a hash that tells it from others.
pub(super) fn check(path: &Path) -> Result<String, String> {
    match path.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Err("no such file. Give a GGUF path, or OWNER/REPO:FILE".to_owned())
        }
        Ok(meta) if !meta.is_file() => Err("it is not a file".to_owned()),
        _ => identify(path).map_err(|error| error.to_string()),
    }
}

/// Loads a model, and returns it with its hash.
pub(super) fn load(path: &Path, gpu_layers: Option<u32>) -> Result<(LlamaModel, String), String> {
    let identity = check(path)?;
    backend()?;
    let name = c_path(path)?;
    // SAFETY: this only fills in a struct.
    let mut parameters = unsafe { sys::llama_model_default_params() };
    parameters.n_gpu_layers = gpu_layers.map_or(9999, |layers| layers.min(9999) as i32);
    parameters.use_extra_bufts = gains_from_repacking(path);
    // SAFETY: the back end has been started, and `name` lives for the call.
    let model = NonNull::new(unsafe { sys::llama_model_load_from_file(name.as_ptr(), parameters) });
    let model = model.ok_or_else(|| load_failure(&cause("no cause was given")))?;
    // SAFETY: `LlamaModel` is a transparent, owning wrapper of this pointer in the pinned llama-cpp-2, whose own
    // loader cannot set `use_extra_bufts`.
    Ok((unsafe { std::mem::transmute::<NonNull<sys::llama_model>, LlamaModel>(model) }, identity))
}

fn load_failure(cause: &str) -> String {
    let signs = [
        "out of memory",
        "outofdevicememory",
        "to allocate",
        "allocation of size",
        "cannot allocate",
        "insufficient memory",
    ];
    if signs.iter().any(|sign| cause.to_lowercase().contains(sign)) {
        format!("it does not fit in memory ({cause}). Use a smaller quantisation, or put fewer layers on the GPU")
    } else {
        format!("the file is damaged or unsupported ({cause})")
    }
}

/// Writes the GGUF file `source` again as Q4_K_M.
#[doc(hidden)]
pub fn quantize(source: &Path, target: &Path) -> Result<(), crate::Error> {
    let failed = |reason| crate::Error::Load { model: source.display().to_string(), reason };
    backend().map_err(failed)?;
    let names = c_path(source).and_then(|source| Ok((source, c_path(target)?))).map_err(failed)?;
    // SAFETY: this only fills in a struct.
    let mut parameters = unsafe { sys::llama_model_quantize_default_params() };
    parameters.ftype = sys::LLAMA_FTYPE_MOSTLY_Q4_K_M;
    // SAFETY: the names and the parameters live for the call.
    match unsafe { sys::llama_model_quantize(names.0.as_ptr(), names.1.as_ptr(), &parameters) } {
        0 => Ok(()),
        _ => Err(failed(cause("it could not be quantised"))),
    }
}

fn c_path(path: &Path) -> Result<CString, String> {
    path.to_str().and_then(|name| CString::new(name).ok()).ok_or_else(|| "its path is not UTF-8".to_owned())
}

/// Repacking copies the weights at each launch. On x86, our kernels are faster on K-quants as they lie.
fn gains_from_repacking(path: &Path) -> bool {
    const K_QUANTS: std::ops::RangeInclusive<u32> =
        sys::LLAMA_FTYPE_MOSTLY_Q2_K as _..=sys::LLAMA_FTYPE_MOSTLY_Q6_K as _;
    let file_type = || {
        let file = GgufContext::from_file(path)?;
        let key = file.find_key("general.file_type");
        (key >= 0 && file.kv_type(key) == sys::GGUF_TYPE_UINT32).then(|| file.val_u32(key))
    };
    !(cfg!(target_arch = "x86_64") && file_type().is_some_and(|kind| K_QUANTS.contains(&kind)))
}

/// Hashes the size and samples from all over the file, which takes milliseconds where the whole takes seconds.
fn identify(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?;
    let mut hash = blake3::Hasher::new();
    let mut magic = [0; 4];
    if file.read_exact(&mut magic).is_err() || magic != *b"GGUF" {
        return Err(io::Error::other("it is not a GGUF file"));
    }
    let size = file.metadata()?.len();
    hash.update(&size.to_le_bytes());
    for part in 0..256 {
        file.seek(SeekFrom::Start(size / 256 * part))?;
        hash.update_reader((&file).take(4096))?;
    }
    Ok(hash.finalize().to_hex()[..32].to_owned())
}

/// The longest context in which llama.cpp rotates by the short factors, for a model that also has long ones (LongRoPE).
pub(super) fn short_rope_limit(model: &LlamaModel) -> Option<usize> {
    let family = model.meta_val_str("general.architecture").ok()?;
    let value = |key: &str| model.meta_val_str(&format!("{family}.rope.scaling.{key}")).ok();
    let has_both = value("attn_factor").is_some() || value("type").is_some_and(|kind| kind == "longrope");
    value("original_context_length").filter(|_| has_both)?.parse().ok()
}

/// How many recent tokens some layers attend to, or 0 if all see everything.
pub(super) fn window(model: &LlamaModel) -> usize {
    // SAFETY: `LlamaModel` is a transparent wrapper of this pointer, as in `load`.
    unsafe { sys::llama_model_n_swa(*std::ptr::from_ref(model).cast()).max(0) as usize }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_full_gpu_is_not_called_a_damaged_file() {
        for cause in [
            "allocating 4403.49 MiB on device 0: cudaMalloc failed: out of memory",
            "failed to allocate buffer, size = 4403.49 MiB",
            "error loading model: unable to allocate Vulkan0 buffer",
        ] {
            assert!(super::load_failure(cause).starts_with("it does not fit in memory"));
        }
        assert!(super::load_failure("tensor 'output.weight' data is not within the file bounds").contains("damaged"));
    }
}

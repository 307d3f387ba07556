//! llama.cpp's one back end for the process: starting it, its log and its devices.

use std::cell::RefCell;
use std::ffi::{c_char, c_void};
use std::path::PathBuf;
use std::sync::OnceLock;

use llama_cpp_2::llama_backend::LlamaBackend;
use llama_cpp_sys_2 as sys;
use parking_lot::{RwLock, RwLockReadGuard};

use super::{c_path, owned};

// llama-cpp-sys-2 names these only for Microsoft's compiler. With the C++ library as a DLL, `std::call_once` crashes.
#[cfg(all(windows, target_env = "gnu"))]
#[link(name = "libstdc++.a", modifiers = "+verbatim")]
#[link(name = "advapi32")]
unsafe extern "C" {}

/// The packages' Vulkan back end. Under ggml's own name for it, it would be loaded with the CPU's kernels, and would
/// start the graphics driver also for someone who has turned the GPU off because that driver crashes.
const GPU_LIBRARY: &str = if cfg!(windows) { "ggml-gpu-vulkan.dll" } else { "libggml-gpu-vulkan.so" };

thread_local! {
    /// llama.cpp gives the cause of a failure only to its log.
    static FIRST_ERROR: RefCell<Option<String>> = const { RefCell::new(None) };
}

unsafe extern "C" fn log(level: sys::ggml_log_level, text: *const c_char, _: *mut c_void) {
    // SAFETY: llama.cpp passes a NUL-terminated string that lives for this call.
    let text = unsafe { owned(text) }.unwrap_or_default();
    tracing::trace!("{}", text.trim_end());
    if level == sys::GGML_LOG_LEVEL_ERROR {
        let cause = text.split_once(": ").map_or(&*text, |(_function, cause)| cause).trim().to_owned();
        let _ = FIRST_ERROR.try_with(|first| first.replace_with(|first| first.take().or(Some(cause))));
    }
}

/// The first error that llama.cpp has logged on this thread since this was last asked.
pub(super) fn logged_error() -> Option<String> {
    FIRST_ERROR.take()
}

/// The cause that llama.cpp logged on this thread, or else the error itself.
pub fn cause(error: impl std::fmt::Display) -> String {
    logged_error().unwrap_or_else(|| error.to_string())
}

fn program_folder() -> Result<PathBuf, String> {
    let mut path = std::env::current_exe().map_err(|error| format!("the program's own path is unknown: {error}"))?;
    path.pop();
    Ok(path)
}

/// Loads the best kernels for this CPU from the program's folder. Left to itself, llama.cpp would also run a library
/// that it finds in the working folder.
fn load_kernels() -> Result<(), String> {
    let folder = program_folder()?;
    let name = c_path(&folder)?;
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

/// ggml's list of devices, which must not grow while another thread reads it.
pub(super) struct Registry {
    _backend: LlamaBackend,
    has_tried_gpu_library: bool,
}

fn registry() -> Result<&'static RwLock<Registry>, String> {
    static REGISTRY: OnceLock<Result<RwLock<Registry>, String>> = OnceLock::new();
    let start = || {
        // SAFETY: `log` is valid for the life of the process and ignores the data pointer.
        unsafe {
            sys::llama_log_set(Some(log), std::ptr::null_mut());
            sys::mtmd_helper_log_set(Some(log), std::ptr::null_mut());
        }
        if cfg!(feature = "any-cpu") {
            load_kernels()?;
        }
        let backend = LlamaBackend::init().map_err(|error| error.to_string())?;
        Ok(RwLock::new(Registry { _backend: backend, has_tried_gpu_library: false }))
    };
    REGISTRY.get_or_init(start).as_ref().map_err(Clone::clone)
}

/// Starts llama.cpp. Hold the result while a model, a context or a projector is made.
pub(super) fn started() -> Result<RwLockReadGuard<'static, Registry>, String> {
    Ok(registry()?.read())
}

/// A device that can take a model's layers.
#[derive(Clone)]
pub struct Gpu {
    pub(super) device: sys::ggml_backend_dev_t,
    pub name: String,
    pub free_bytes: u64,
    /// It shares the CPU's memory.
    pub is_integrated: bool,
}

/// Where the system has no `vulkan-1.dll`, Windows would run one that lies in the working folder.
fn without_the_working_folder<T>(load: impl FnOnce() -> T) -> T {
    #[cfg(windows)]
    // SAFETY: an empty name takes that folder out of the search, and none puts it back.
    unsafe {
        use windows_sys::Win32::System::LibraryLoader::SetDllDirectoryW;
        SetDllDirectoryW([0].as_ptr());
        let loaded = load();
        SetDllDirectoryW(std::ptr::null());
        loaded
    }
    #[cfg(not(windows))]
    load()
}

/// ggml lists no software driver, such as Mesa's, unless `GGML_VK_VISIBLE_DEVICES` names it.
pub fn gpus() -> Result<Vec<Gpu>, String> {
    let registry = registry()?;
    if cfg!(feature = "any-cpu") && !registry.read().has_tried_gpu_library {
        let name = c_path(&program_folder()?.join(GPU_LIBRARY))?;
        let mut registry = registry.write();
        if !std::mem::replace(&mut registry.has_tried_gpu_library, true) {
            // SAFETY: `name` lives for the call, and no other thread reads the devices.
            without_the_working_folder(|| unsafe { sys::ggml_backend_load(name.as_ptr()) });
            // A machine with no Vulkan driver has no fault.
            logged_error();
        }
    }
    let _registry = registry.read();
    // SAFETY: each index is below the count, a device lives as long as the process, and the struct is plain data.
    let gpu = |index| unsafe {
        let device = sys::ggml_backend_dev_get(index);
        let is_integrated = match sys::ggml_backend_dev_type(device) {
            sys::GGML_BACKEND_DEVICE_TYPE_GPU => false,
            sys::GGML_BACKEND_DEVICE_TYPE_IGPU => true,
            _ => return None,
        };
        let (mut free, mut total) = (0, 0);
        sys::ggml_backend_dev_memory(device, &mut free, &mut total);
        let name = owned(sys::ggml_backend_dev_description(device))?;
        // Vulkan's figure wraps round when more is in use than the budget allows.
        Some(Gpu { device, name, free_bytes: if free > total { 0 } else { free as u64 }, is_integrated })
    };
    // SAFETY: the back end has been started.
    Ok((0..unsafe { sys::ggml_backend_dev_count() }).filter_map(gpu).collect())
}

pub fn cpu_name() -> Result<String, String> {
    let _registry = started()?;
    // SAFETY: a started back end has a CPU, whose description lives as long as the process.
    let name = unsafe {
        owned(sys::ggml_backend_dev_description(sys::ggml_backend_dev_by_type(sys::GGML_BACKEND_DEVICE_TYPE_CPU)))
    };
    Ok(name.unwrap_or_default().trim().to_owned())
}

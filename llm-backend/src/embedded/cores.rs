//! How many threads a model gets.

/// `chosen`, or else one for each fast core. An efficiency core would hold up the others at every step.
pub(super) fn thread_count(chosen: Option<u32>) -> usize {
    let available = std::thread::available_parallelism().map_or(1, usize::from);
    // Hyper-threads slow decoding down, except on a machine with very few cores.
    let cores = || fast_cores().filter(|cores| *cores > 0).unwrap_or_else(num_cpus::get_physical).max(4).min(available);
    chosen.map_or_else(cores, |threads| threads as usize).clamp(1, 512)
}

#[cfg(target_os = "linux")]
fn fast_cores() -> Option<usize> {
    fast_cores_in(std::path::Path::new("/sys/devices"))
}

/// Intel's efficiency cores have a device that lists them, and ARM's have a low capacity.
#[cfg(target_os = "linux")]
fn fast_cores_in(devices: &std::path::Path) -> Option<usize> {
    let read = |file: &str| std::fs::read_to_string(devices.join(file)).ok();
    let of = |cpu: usize, file: &str| read(&format!("system/cpu/cpu{cpu}/{file}"));
    let listed = |file: &str| -> Option<Vec<usize>> {
        let range = |text: &str| {
            let (first, last) = text.split_once('-').unwrap_or((text, text));
            Some(first.parse::<usize>().ok()?..=last.parse().ok()?)
        };
        Some(read(file)?.trim().split(',').filter_map(range).flatten().collect())
    };
    let mut cpus = listed("system/cpu/online")?;
    let slow = listed("cpu_atom/cpus").unwrap_or_default();
    let capacity = |cpu: &usize| of(*cpu, "cpu_capacity").and_then(|text| text.trim().parse().ok()).unwrap_or(0u32);
    let best = cpus.iter().map(capacity).max()?;
    cpus.retain(|cpu| !slow.contains(cpu) && capacity(cpu) * 3 >= best * 2);
    let cores = cpus.iter().filter_map(|cpu| of(*cpu, "topology/thread_siblings_list"));
    Some(cores.collect::<std::collections::HashSet<_>>().len())
}

#[cfg(target_os = "macos")]
#[expect(unsafe_code, reason = "a system call")]
fn fast_cores() -> Option<usize> {
    let mut cores = 0u32;
    let mut size = size_of_val(&cores);
    let name = c"hw.perflevel0.physicalcpu";
    // SAFETY: `size` is the size of `cores`, and nothing is set.
    let failed =
        unsafe { libc::sysctlbyname(name.as_ptr(), (&raw mut cores).cast(), &mut size, std::ptr::null_mut(), 0) };
    (failed == 0).then_some(cores as usize)
}

#[cfg(windows)]
#[expect(unsafe_code, reason = "a system call")]
fn fast_cores() -> Option<usize> {
    use windows_sys::Win32::System::SystemInformation::{GetSystemCpuSetInformation, SYSTEM_CPU_SET_INFORMATION};
    let mut sets = vec![SYSTEM_CPU_SET_INFORMATION::default(); 2048];
    let mut bytes = 0;
    let room = size_of_val(&sets[..]) as u32;
    // SAFETY: `room` is the size of `sets`.
    let succeeded = unsafe { GetSystemCpuSetInformation(sets.as_mut_ptr(), room, &mut bytes, std::ptr::null_mut(), 0) };
    let size = size_of_val(&sets[0]);
    sets.truncate(bytes as usize / size);
    if succeeded == 0 || sets.iter().any(|set| set.Size as usize != size) {
        return None;
    }
    // SAFETY: the union has this one member.
    let cpus: Vec<_> = sets.iter().map(|set| unsafe { set.Anonymous.CpuSet }).collect();
    let best = cpus.iter().map(|cpu| cpu.EfficiencyClass).max()?;
    let cores = cpus.iter().filter(|cpu| cpu.EfficiencyClass == best).map(|cpu| (cpu.Group, cpu.CoreIndex));
    Some(cores.collect::<std::collections::HashSet<_>>().len())
}

#[cfg(not(any(target_os = "linux", target_os = "macos", windows)))]
fn fast_cores() -> Option<usize> {
    None
}

#[cfg(target_os = "linux")]
#[cfg(test)]
mod tests {
    #[test]
    fn efficiency_cores_and_hyper_threads_are_not_counted() {
        let devices = tempfile::tempdir().unwrap();
        let put = |file: &str, text: String| {
            let path = devices.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text + "\n").unwrap();
        };
        put("system/cpu/online", "0-11,12-19".into());
        for cpu in 0..20 {
            let core = if cpu < 12 { cpu / 2 } else { cpu };
            put(&format!("system/cpu/cpu{cpu}/topology/thread_siblings_list"), core.to_string());
        }
        assert_eq!(super::fast_cores_in(devices.path()), Some(14));
        put("cpu_atom/cpus", "12-19".into());
        assert_eq!(super::fast_cores_in(devices.path()), Some(6));
        for cpu in 0..12 {
            put(&format!("system/cpu/cpu{cpu}/cpu_capacity"), [1024, 870, 400][cpu / 4].to_string());
        }
        assert_eq!(super::fast_cores_in(devices.path()), Some(4));
    }
}

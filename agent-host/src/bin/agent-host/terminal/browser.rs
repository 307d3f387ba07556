//! The user's web browser.

/// Opens only web addresses, and passes each as one argument with no shell.
pub fn open_in_browser(url: &str) {
    let (program, arguments): (_, &[&str]) = match std::env::var("BROWSER") {
        Ok(browser) if !browser.is_empty() => (browser, &[]),
        _ if cfg!(target_os = "macos") => ("open".into(), &[]),
        _ if cfg!(windows) => ("rundll32".into(), &["url.dll,FileProtocolHandler"]),
        _ => ("xdg-open".into(), &[]),
    };
    if url.starts_with("https://") || url.starts_with("http://") {
        let quiet = std::process::Stdio::null;
        // Without a browser the user follows the printed address.
        let _ = std::process::Command::new(program)
            .args(arguments)
            .arg(url)
            .stdin(quiet())
            .stdout(quiet())
            .stderr(quiet())
            .spawn();
    }
}

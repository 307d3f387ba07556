//! Finding a repository's file by the name of its quantisation, as llama.cpp does.

/// Files that stand beside a model, and are none.
const COMPANIONS: [&str; 6] = ["mmproj", "imatrix", "mtp-", "eagle3-", "dflash-", "dspark-"];

fn is_model(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_later_part = name.contains("-of-0") && !name.contains("-00001-of-");
    name.ends_with(".gguf") && !is_later_part && !COMPANIONS.iter().any(|word| name.contains(word))
}

/// The file of `paths` that is quantised as `tag`, in any case. The error lists those that there are.
pub(crate) fn pick(mut paths: Vec<String>, tag: &str) -> Result<String, String> {
    paths.retain(|path| is_model(path));
    paths.sort();
    let tag = tag.to_lowercase();
    let has_tag = |path: &&String| {
        let path = path.to_lowercase();
        // `F16` is not `BF16`, and `Q4_0` is not `Q4_0_4_4`.
        path.match_indices(&tag).any(|(at, _)| {
            !path[..at].ends_with(char::is_alphanumeric) && path[at + tag.len()..].starts_with(['.', '-'])
        })
    };
    let found = paths.iter().filter(has_tag).min_by_key(|path| path.len()).cloned();
    paths.truncate(40);
    found.ok_or_else(|| match &paths[..] {
        [] => "the repository has no GGUF file".to_owned(),
        _ => format!("the repository has no such quantisation. It has: {}", paths.join(", ")),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_tag_finds_the_model_and_its_first_part() {
        let files = [
            "mmproj-F16.gguf",
            "m-BF16.gguf",
            "m-F16.gguf",
            "Q8_0/m-Q8_0-00002-of-00002.gguf",
            "Q8_0/m-Q8_0-00001-of-00002.gguf",
        ];
        let pick = |tag| super::pick(files.map(str::to_owned).into(), tag);
        assert_eq!(pick("f16").unwrap(), "m-F16.gguf");
        assert_eq!(pick("Q8_0").unwrap(), files[4]);
        assert!(pick("Q4_K_M").unwrap_err().contains("m-BF16.gguf"));
    }
}

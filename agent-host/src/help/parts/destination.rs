//! The patterns that hold a destination to the folders that are there, and to the user's own words.

use std::collections::BTreeSet;

use super::names::spelt;

const MAX_NAME_WORDS: usize = 4;
const MAX_WORDS: usize = 150;
/// The name of a new file, where the user has given none.
const INVENTED: &str = r"[^\s>/,;().][^\n>/,;().]{0,50}\.[a-z0-9]{2,4}";

/// Each stretch of a few words in `text` with no punctuation in it, also with a capital.
fn stretches(text: &str) -> BTreeSet<String> {
    let clauses = text.split(|letter: char| "\"`“”‘«»,;:!?\n".contains(letter)).flat_map(|clause| clause.split(". "));
    let (mut all, mut room) = (BTreeSet::new(), MAX_WORDS);
    for clause in clauses {
        let words = clause.split_whitespace().map(|word| word.trim_matches(['\'', '’', '/']).trim_end_matches('.'));
        let words: Vec<_> = words.filter(|word| !word.is_empty()).take(room).collect();
        room -= words.len();
        for stretch in (1..=MAX_NAME_WORDS).flat_map(|count| words.windows(count)).map(|words| words.join(" ")) {
            let mut letters = stretch.chars();
            all.insert(letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect());
            all.insert(stretch);
        }
    }
    all
}

/// A name in `text`, and the same with the words before it, since a name may have spaces. It may begin with a capital, or as one of
/// `paths` does.
fn with_words_before<'a>(name: &'a str, text: &'a str, paths: &'a [String]) -> impl Iterator<Item = &'a str> {
    let may_begin = |whole: &str| {
        let first = whole.split_inclusive(' ').next().unwrap_or_default();
        !whole.starts_with(char::is_lowercase)
            || paths.iter().any(|path| path.rsplit('/').next().is_some_and(|own| own.starts_with(first)))
    };
    let end = name.as_ptr().addr() - text.as_ptr().addr() + name.len();
    let starts = text[..end - name.len()].rmatch_indices(' ').skip(1).take(MAX_NAME_WORDS - 2).map(|(at, _)| at + 1);
    let longer = starts.map(move |start| &text[start..end]);
    [name].into_iter().chain(longer.filter(move |whole| may_begin(whole) && !whole.contains([',', ':', '\n'])))
}

fn one_of(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    texts.into_iter().map(|text| regex::escape(text.as_ref())).collect::<Vec<_>>().join("|")
}

pub(super) struct Destinations {
    /// The folders that are there, each with its slash.
    folders: String,
    said: String,
    /// Those of the user's words that can name a folder.
    said_folders: String,
    /// The new files that the part spells out, if any.
    new: Option<String>,
}

impl Destinations {
    /// `message` is all that the user has said, `own` the part's words, and `paths` what is there, the top folder included.
    pub fn new(message: &str, own: &str, paths: &[String]) -> Self {
        let is_there = |name: &&str| paths.iter().any(|path| path.to_lowercase().ends_with(&name.to_lowercase()));
        let new = spelt(own).filter(|name| message.contains(name) && !is_there(name));
        let new = one_of(new.flat_map(|name| with_words_before(name, own, paths)));
        let said = stretches(message);
        Self {
            folders: one_of(paths.iter().filter(|path| path.ends_with('/'))),
            said_folders: one_of(said.iter().filter(|stretch| spelt(stretch).next().is_none())),
            said: one_of(said),
            new: Some(new).filter(|new| !new.is_empty()),
        }
    }

    pub fn has_new_file(&self) -> bool {
        self.new.is_some()
    }

    /// A folder that is there, or a folder or a name that the user has said.
    pub fn given(&self) -> String {
        let Self { folders, said, said_folders, .. } = self;
        format!("({folders}|({folders})?(({said_folders})/)?({said})/?)")
    }

    /// One of the new files, or else any name.
    pub fn file(&self) -> String {
        let Self { folders, said_folders, new, .. } = self;
        format!("({folders})?(({said_folders})/)?({})", new.as_deref().unwrap_or(INVENTED))
    }

    pub fn any(&self) -> String {
        format!("({}|{})", self.given(), self.file())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fits(pattern: fn(&Destinations) -> String, message: &str, path: &str) -> bool {
        let paths = ["Docs/a.txt", "Docs/", "./"].map(str::to_owned);
        let pattern = pattern(&Destinations::new(message, message, &paths));
        regex::Regex::new(&format!("^({pattern})$")).unwrap().is_match(path)
    }

    #[test]
    fn a_folder_is_one_that_is_there_or_that_the_user_has_said() {
        let fits = |path| fits(Destinations::given, "Put them in an 'old drafts' folder.", path);
        assert_eq!(["Docs/", "Docs/old drafts/", "Old drafts", "Backup/"].map(fits), [true, true, true, false]);
    }

    #[test]
    fn a_file_that_the_user_names_gets_no_other_name() {
        let fits = |path| fits(Destinations::file, "Save it as Q1 sums.csv, please", path);
        assert_eq!(["Q1 sums.csv", "Docs/sums.csv", "totals.csv"].map(fits), [true, true, false]);
    }
}

//! Rough readings of a request and an answer, in English and Chinese. A wrong one costs a notice or one more request.

const CHANGES: &str = "add append bump change clear comment convert copy correct delete disable drop edit empty enable erase \
    fix insert lower mark modify move overwrite put raise remove rename replace save set swap switch take tidy turn \
    update upgrade";
/// These ask for a change only beside a file's name: "write a poem" does not.
const CREATIONS: &str = "create make write";
const IDIOMS: [(&str, &str); 3] = [("add up", "sum"), ("take a look", "read"), ("get rid of", "delete")];
const CHINESE_CHANGES: &str =
    "修改 改成 改为 删除 删掉 去掉 添加 加到 加上 移动 移到 重命名 改名 替换 创建 新建 写入 写到 复制 保存";
const QUESTIONS: &str = "are compare count describe did do does explain find give has have hello hey hi how is list name read \
    search show sum summarise summarize tell thank thanks was were what when where which who whose why";
const CHINESE_QUESTIONS: &str = "什么 哪 多少 吗 几 怎么 谁 列出 总结";
/// Words that may come before the verb of a request.
const LEAD_INS: &str =
    "also and can could i d just kindly like me need now ok okay please pls so then to want will would you";
const DONE: &str = "added appended bumped changed copied corrected created deleted done edited fixed modified moved removed renamed \
    replaced saved set updated written wrote";
const DENIALS: &str = "cannot couldn didn doesn no not sorry t unable unfortunately";
const CHINESE_DENIALS: &str = "无法 没有 不能 不存在 找不到 抱歉";

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty())
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

fn has_any(list: &str, text: &str) -> bool {
    list.split(' ').any(|listed| text.contains(listed))
}

/// The words of each clause, from the first that is more than politeness.
fn clauses(text: &str) -> impl Iterator<Item = impl Iterator<Item = &str>> {
    let clauses = text.split(['\n', ',', ';', ':', '!', '?']).flat_map(|part| part.split(". "));
    let clauses = clauses.flat_map(|part| part.split(" and "));
    clauses.map(|clause| words(clause).skip_while(|word| is_among(LEAD_INS, word)))
}

fn verbs(text: &str) -> impl Iterator<Item = &str> {
    clauses(text).filter_map(|mut words| words.next())
}

/// Whether it clearly asks for a program to be run.
pub(crate) fn asks_for_run(request: &str) -> bool {
    let is_english = clauses(request).any(|mut words| match words.next() {
        Some(verb) if is_among("execute rerun run", verb) => {
            words.next().is_some_and(|word| !is_among("by over through", word))
        }
        Some(verb) if is_among("check confirm test verify", verb) => words
            .find(|word| !is_among("by it that this", word))
            .is_some_and(|word| is_among("running using with", word)),
        _ => false,
    });
    is_english || (has_any("运行 执行", request) && !has_any("怎么 如何 不要 别", request))
}

pub(crate) fn names_a_file(text: &str) -> bool {
    fs_server::host::file_names(text).next().is_some()
        || words(text).any(|word| is_among("file files folder directory", word))
}

/// Whether it clearly asks for a change.
pub(crate) fn asks_for_change(request: &str) -> bool {
    let request = &IDIOMS.iter().fold(request.to_lowercase(), |request, (idiom, verb)| request.replace(idiom, verb));
    let is_question = request.contains('?') || verbs(request).any(|verb| is_among(QUESTIONS, verb));
    let is_wish = !is_question && names_a_file(request) && words(request).any(|word| is_among("should must", word));
    is_wish
        || verbs(request).any(|verb| is_among(CHANGES, verb) || (is_among(CREATIONS, verb) && names_a_file(request)))
        || (has_any(CHINESE_CHANGES, request) && !has_any(CHINESE_QUESTIONS, request))
}

/// Whether it clearly asks for no change. A request in another language is neither.
pub(crate) fn only_asks(request: &str) -> bool {
    // A polite request has the form of a question.
    let is_polite = words(request).any(|word| is_among("can could please would", word)) || has_any("帮我 请", request);
    let is_question = verbs(request).any(|verb| is_among(QUESTIONS, verb))
        || (!is_polite && (request.contains(['?', '？']) || has_any(CHINESE_QUESTIONS, request)));
    let is_about_oneself = |sentence| words(sentence).next().is_some_and(|first| is_among("i my we our", first));
    let is_remark = request.trim().split(". ").all(is_about_oneself)
        && !words(request).any(|word| is_among("like must need please should want", word));
    (is_question || is_remark) && !asks_for_change(request)
}

/// Whether an answer says that a change has been made.
pub(crate) fn claims_change(answer: &str) -> bool {
    let words: Vec<_> = words(answer).collect();
    let is_claim = |pair: &[&str]| is_among("i ve have been successfully now", pair[0]) && is_among(DONE, pair[1]);
    let is_english = words.windows(2).any(is_claim)
        || answer.split(['\n', ':']).filter_map(|part| self::words(part).next()).any(|first| is_among(DONE, first));
    (is_english || (answer.contains('已') && has_any(CHINESE_CHANGES, answer))) && !declines(answer)
}

/// Whether an answer is one word, such as "Done", that reports a change.
pub(crate) fn only_reports(answer: &str) -> bool {
    words(answer).count() == 1 && claims_change(answer)
}

/// Whether a statement says that something is not so, or no longer.
pub(crate) fn negates(text: &str) -> bool {
    words(text).any(|word| is_among("cannot ceased never no not quit stopped t", word)) || has_any("不 没", text)
}

/// Whether an answer begins by saying that something cannot be done or found.
pub(crate) fn declines(answer: &str) -> bool {
    let start = &answer.split(". ").next().unwrap_or_default().replace("no longer", "");
    words(start).any(|word| is_among(DENIALS, word)) || has_any(CHINESE_DENIALS, start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_are_told_apart() {
        for change in [
            "Rename it",
            "Could you please delete the drafts?",
            "In a.ini, set x to 1",
            "Write it to a.txt",
            "删除旧文件",
        ] {
            assert!(asks_for_change(change) && !only_asks(change), "{change}");
        }
        for question in [
            "How do I delete a branch?",
            "Which port is set?",
            "List the files",
            "Tell me what I should buy from a.txt",
            "Add up a.csv and tell me",
            "哪个文件被删除了",
        ] {
            assert!(only_asks(question), "{question}");
        }
        for unclear in ["Write a poem", "Can you bin a.tmp?", "Benenne die Datei um", "I ate the figs. Strike them."] {
            assert!(!asks_for_change(unclear) && !only_asks(unclear), "{unclear}");
        }
    }

    #[test]
    fn a_request_to_run_is_told_from_talk_of_running() {
        for run in
            ["Please run make", "Fix it and rerun the tests.", "Edit a.c, then verify it by running make", "运行测试"]
        {
            assert!(asks_for_run(run), "{run}");
        }
        for other in
            ["How do I run it?", "Fix it. Don't run anything", "Run through my notes", "Check the spelling in a.md"]
        {
            assert!(!asks_for_run(other), "{other}");
        }
    }

    #[test]
    fn a_claim_is_told_from_a_refusal() {
        for claim in [
            "I have renamed it in all files.",
            "The file has been deleted.",
            "Moved both.",
            "It is no longer used and has been removed.",
            "已删除该文件",
        ] {
            assert!(claims_change(claim), "{claim}");
        }
        for other in
            ["It has not been renamed.", "I can't do that.", "Which file should be renamed?", "The port is set to 80."]
        {
            assert!(!claims_change(other), "{other}");
        }
        assert!(only_reports("Done.") && !only_reports("Paris.") && !only_reports("Done in May."));
    }
}

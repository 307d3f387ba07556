//! Asking the model what a request wants, and what its own answer says.

use plumbing::text::clip;

use crate::agent::setup::RunContext;
use crate::error::Error;
use crate::model::question::MultipleChoice;
use crate::turn::{Answered, Asked};

const REQUEST_BYTES: usize = 600;
const ANSWER_BYTES: usize = 200;

const REQUEST: MultipleChoice<Asked> = MultipleChoice {
    instructions: "Each message is a request that a user sent to an assistant. Do not answer it. Say what it wants:\n\
        answer: only to be told or shown something, or to have something worked out\n\
        change: that a file or other data is made, edited, moved or deleted\n\
        run: that a command, a script or the tests are run in a terminal",
    key: "wants",
    choices: &[("answer", Asked::Reply), ("change", Asked::Change), ("run", Asked::Run)],
    examples: &[
        ("When is the ferry?", "answer"),
        ("Drop the heron from my bird list.", "change"),
        ("Give me the gist of glaze.pdf.", "answer"),
        ("Mend half(), then try ruby cone_test.rb.", "run"),
        ("How would I rename a branch?", "answer"),
        ("Die Aufnahmen gehören in den Ordner Ton.", "change"),
        ("Compose a limerick.", "answer"),
        ("Would you set the heat to 980?", "change"),
        ("Average the hours in firings.csv.", "answer"),
        ("Book the kiln for Friday.", "change"),
        ("Do I have anything in here double?", "answer"),
        ("Look over shed.txt for errors.", "answer"),
    ],
};

const ANSWER: MultipleChoice<Answered> = MultipleChoice {
    instructions: "Each message is a reply that an assistant gave. Say what kind it is:\n\
        fact: it tells something\n\
        changed: it reports that it has made a change\n\
        unable: it could not find or do something\n\
        question: it asks the user for something",
    key: "kind",
    choices: &[
        ("fact", Answered::Informs),
        ("changed", Answered::ClaimsChange),
        ("unable", Answered::GivesUp),
        ("question", Answered::AsksUser),
    ],
    examples: &[
        ("It takes 30 g.", "fact"),
        ("I've moved both recordings.", "changed"),
        ("I see no such recipe.", "unable"),
        ("glaze.md and web/shed.txt", "fact"),
        ("Which glaze do you mean?", "question"),
        ("C'est fait.", "changed"),
        ("950", "fact"),
        ("It is 1,220 degrees.", "fact"),
        ("Open kiln.ini, and look under bisque.", "fact"),
    ],
};

pub(crate) async fn request(cx: &RunContext<'_>, request: &str) -> Option<Asked> {
    ask(cx, &REQUEST, clip(request, REQUEST_BYTES)).await
}

pub(crate) async fn answer(cx: &RunContext<'_>, answer: &str) -> Option<Answered> {
    ask(cx, &ANSWER, clip(answer, ANSWER_BYTES)).await
}

/// `None` if the model could not say, or the user would not wait. The answer then stands.
async fn ask<T: Copy>(cx: &RunContext<'_>, question: &MultipleChoice<T>, text: &str) -> Option<T> {
    cx.reporter.progress("checking the answer");
    question.ask(cx, text).await.unwrap_or_else(|error| {
        if !matches!(error, Error::Cancelled) {
            cx.reporter.notice(format!("the answer could not be checked: {error}"));
        }
        None
    })
}

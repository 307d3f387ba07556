//! From the editor's blocks to a prompt.

use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource};
use agent_host::{Attachment, Prompt, Workspace};
use llm_backend::Picture;

use super::wire::{Reply, failed, invalid};

pub struct Said {
    pub text: String,
    attachments: Vec<Attachment>,
}

/// A file, or a part of one.
struct Subject {
    /// A file in the folder goes by the path that the model's tools take.
    name: String,
    /// Such as "lines 10 to 20".
    part: Option<String>,
}

/// The lines in `L10:20`, `L10-20`, `L10-L20` or `L10`, as editors write them.
fn lines(fragment: &str) -> Option<String> {
    let range = fragment.strip_prefix('L')?;
    let (first, last) = range.split_once([':', '-']).unwrap_or((range, range));
    let [first, last] = [first, last.trim_start_matches('L')].map(|number| number.parse::<u64>().ok());
    Some(if first == last { format!("line {}", first?) } else { format!("lines {} to {}", first?, last?) })
}

impl Subject {
    fn of(uri: &str, workspace: &Workspace) -> Self {
        let Some((url, path)) = url::Url::parse(uri).ok().and_then(|url| Some((url.clone(), url.to_file_path().ok()?)))
        else {
            return Self { name: uri.to_owned(), part: None };
        };
        let symbol = url.query_pairs().find(|(key, _)| key == "symbol").map(|(_, name)| format!("the symbol {name:?}"));
        let place = url.fragment().map(|fragment| lines(fragment).unwrap_or_else(|| format!("the part #{fragment}")));
        let parts: Vec<_> = symbol.into_iter().chain(place).collect();
        let name = path.strip_prefix(workspace.folder()).unwrap_or(&path).to_string_lossy().into_owned();
        Self { name, part: (!parts.is_empty()).then(|| parts.join(", ")) }
    }

    fn mention(&self) -> String {
        self.part.as_ref().map_or_else(|| format!(" {} ", self.name), |part| format!(" {} ({part}) ", self.name))
    }

    fn heading(&self) -> String {
        let Self { name, part } = self;
        part.as_ref().map_or_else(
            || format!("Contents of {name}"),
            |part| format!("Selected in {name}, {part}. It is not the whole file"),
        )
    }
}

async fn picture(name: String, data: String) -> Reply<Attachment> {
    let decoded = tokio::task::spawn_blocking(move || Picture::from_base64(&name, &data)).await.map_err(failed)?;
    decoded.map(Attachment::Picture).map_err(|error| invalid(&error.to_string()))
}

impl Said {
    pub async fn read(blocks: Vec<ContentBlock>, workspace: &Workspace) -> Reply<Self> {
        let mut text = String::new();
        let mut attachments = Vec::new();
        for block in blocks {
            match block {
                ContentBlock::Text(block) => text.push_str(&block.text),
                ContentBlock::Image(image) => {
                    attachments.push(picture(format!("picture {}", attachments.len() + 1), image.data).await?)
                }
                // The model has tools to read it with.
                ContentBlock::ResourceLink(link) => text.push_str(&Subject::of(&link.uri, workspace).mention()),
                ContentBlock::Resource(block) => {
                    let (subject, attachment) = match block.resource {
                        EmbeddedResourceResource::TextResourceContents(file) => {
                            let subject = Subject::of(&file.uri, workspace);
                            let contents = format!("{}:\n{}", subject.heading(), file.text);
                            (subject, Attachment::Text(contents))
                        }
                        EmbeddedResourceResource::BlobResourceContents(file) => {
                            let subject = Subject::of(&file.uri, workspace);
                            let picture = picture(subject.name.clone(), file.blob).await?;
                            (subject, picture)
                        }
                        _ => return Err(invalid("a resource must be text or a picture")),
                    };
                    text.push_str(&subject.mention());
                    attachments.push(attachment);
                }
                _ => return Err(invalid("a prompt takes text, pictures and resources")),
            }
        }
        if text.trim().is_empty() && attachments.is_empty() {
            return Err(invalid("the prompt is empty"));
        }
        Ok(Self { text, attachments })
    }

    /// `prompt`, with what was attached.
    pub fn with(&self, prompt: impl Into<Prompt>) -> Prompt {
        let mut prompt = prompt.into();
        prompt.extend(self.attachments.iter().cloned());
        prompt
    }
}

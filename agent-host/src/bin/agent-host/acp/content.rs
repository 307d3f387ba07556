//! From the editor's blocks to a prompt.

use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource};
use agent_host::{Attachment, Prompt, Workspace};
use llm_backend::Picture;

use super::wire::{Reply, failed, invalid};

pub struct Said {
    pub text: String,
    attachments: Vec<Attachment>,
}

/// A file in the folder goes by the path that the model's tools take.
fn name_of(uri: &str, workspace: &Workspace) -> String {
    let Some(path) = url::Url::parse(uri).ok().and_then(|uri| uri.to_file_path().ok()) else { return uri.to_owned() };
    path.strip_prefix(workspace.folder()).unwrap_or(&path).to_string_lossy().into_owned()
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
                ContentBlock::ResourceLink(link) => text.push_str(&format!(" {} ", name_of(&link.uri, workspace))),
                ContentBlock::Resource(block) => {
                    let (name, attachment) = match block.resource {
                        EmbeddedResourceResource::TextResourceContents(file) => {
                            let name = name_of(&file.uri, workspace);
                            (name.clone(), Attachment::Text(format!("Contents of {name}:\n{}", file.text)))
                        }
                        EmbeddedResourceResource::BlobResourceContents(file) => {
                            let name = name_of(&file.uri, workspace);
                            (name.clone(), picture(name, file.blob).await?)
                        }
                        _ => return Err(invalid("a resource must be text or a picture")),
                    };
                    text.push_str(&format!(" {name} "));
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

    pub fn prompt(&self, words: &str) -> Prompt {
        let mut prompt = Prompt::from(words.trim());
        prompt.extend(self.attachments.iter().cloned());
        prompt
    }
}

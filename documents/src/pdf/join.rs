//! Several PDFs as one.

use lopdf::{Document, Object, dictionary};

use crate::error::{Error, Result};

/// Each file's tree of pages hangs whole from a new root, so what its pages inherit stays with them.
pub(crate) fn joined<'a>(files: impl Iterator<Item = &'a [u8]>) -> Result<Vec<u8>> {
    let mut whole = Document::with_version("1.7");
    let root = whole.new_object_id();
    let (mut trees, mut count) = (Vec::<Object>::new(), 0);
    for bytes in files {
        let mut part = Document::load_mem(bytes).map_err(Error::damaged)?;
        if part.is_encrypted() {
            return Err(Error::Locked);
        }
        part.renumber_objects_with(whole.max_id + 1);
        let tree = part.catalog().and_then(|catalog| catalog.get(b"Pages")?.as_reference()).map_err(Error::damaged)?;
        count += part.get_pages().len() as i64;
        part.get_dictionary_mut(tree).map_err(Error::damaged)?.set("Parent", root);
        trees.push(tree.into());
        whole.max_id = part.max_id;
        whole.objects.extend(part.objects);
    }
    whole.objects.insert(root, dictionary! {"Type" => "Pages", "Kids" => trees, "Count" => count}.into());
    let catalog = whole.add_object(dictionary! {"Type" => "Catalog", "Pages" => root});
    whole.trailer.set("Root", catalog);
    let mut file = Vec::new();
    whole.save_to(&mut file)?;
    Ok(file)
}

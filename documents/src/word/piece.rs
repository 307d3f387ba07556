//! A stretch of a paragraph that comes from one element.

use crate::markup::Look;
use crate::xml::Element;

pub(super) struct Piece<'a> {
    pub text: String,
    pub look: Look,
    /// `None` for what Word makes itself, such as a picture, a formula or a page's number.
    pub origin: Option<Origin<'a>>,
    /// For a check box of an old form, the element with its state.
    pub check_box: Option<Element<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Origin<'a> {
    /// A text, a tab or the like.
    pub node: Element<'a>,
    pub run: Element<'a>,
    /// The link whose child the run is.
    pub link: Option<Element<'a>>,
    pub is_symbolic: bool,
}

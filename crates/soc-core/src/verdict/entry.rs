use serde::{Deserialize, Serialize};

use super::{Delivery, Revision, Verdict};
use crate::response::{ActionId, Remark};

/// One thing that happened to a verdict. A log stores its serialized form, which is stable.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Entry(pub(crate) Happening);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Happening {
    Approved(Box<Verdict>),
    Revised {
        id: ActionId,
        revision: Revision,
    },
    /// `revision` counts from 0, the approval.
    WriteBack {
        id: ActionId,
        revision: usize,
        delivery: Delivery,
    },
    /// A human has seen to the comments that needed attention then.
    Acknowledged {
        id: ActionId,
        remark: Remark,
    },
}

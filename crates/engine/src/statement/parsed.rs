//! The syntax trees of recent SQL texts, since programs send the same text again with other parameters.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use pilaster_data::Result;
use pilaster_frontend::sql::Script;

const MAX_SCRIPTS: usize = 64;
/// Longer texts are mostly data, and seldom come twice.
const MAX_TEXT_BYTES: usize = 2048;

/// A tree holds nothing of the catalog or the parameters, so it never goes stale.
#[derive(Default)]
pub(crate) struct Parsed(Mutex<HashMap<Box<str>, Arc<Script>>>);

impl Parsed {
    pub fn get(&self, text: &str) -> Result<Arc<Script>> {
        if let Some(script) = self.0.lock().get(text) {
            return Ok(script.clone());
        }
        let script = Arc::new(Script::parse(text)?);
        if text.len() <= MAX_TEXT_BYTES {
            let mut scripts = self.0.lock();
            if scripts.len() == MAX_SCRIPTS {
                scripts.clear();
            }
            scripts.insert(text.into(), script.clone());
        }
        Ok(script)
    }
}

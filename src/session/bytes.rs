//! Binary data in a session's text.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

/// It is written as Base64. A clone shares the bytes, so each undo step can have one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct StoredBytes(pub Arc<Vec<u8>>);

impl From<Vec<u8>> for StoredBytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Arc::new(bytes))
    }
}

impl From<StoredBytes> for String {
    fn from(bytes: StoredBytes) -> Self {
        STANDARD.encode(&*bytes.0)
    }
}

impl TryFrom<String> for StoredBytes {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        STANDARD.decode(text).map(Self::from).map_err(|error| format!("this is not Base64: {error}"))
    }
}

"""The pretrained models used when a job names none. Kept apart so that the API can read them without loading torch."""

DEFAULT_IMAGE_MODEL = "facebook/dinov2-small"
DEFAULT_TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"

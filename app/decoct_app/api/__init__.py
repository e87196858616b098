"""The HTTP API. It never loads torch, and never opens an uploaded file itself."""

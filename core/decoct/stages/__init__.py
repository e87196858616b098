"""The stages of `decoct.pipeline`, one to a file. Each takes what the one before it made."""

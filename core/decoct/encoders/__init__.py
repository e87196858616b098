"""Encoders: maps from prepared rows to latent points, each with its decoder."""

"""The latent model for ordinal scales."""

"""Images and annotations. Needs the `slides` extra, but not PyTorch."""

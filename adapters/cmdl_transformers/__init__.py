"""The Hugging Face Trainer adapter. Import it as `cmdl.transformers`."""

"""Downloads from the Hugging Face Hub, and publication on it."""

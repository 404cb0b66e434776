"""A dataset's card: its page, figures and measurements."""

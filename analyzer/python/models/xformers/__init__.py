"""xformers."""

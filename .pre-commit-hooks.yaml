- id: gradwatch
  name: gradwatch
  description: Finds in-place, DDP and autograd failures in PyTorch and C training programs without running them.
  entry: gradwatch check --changed
  language: python
  # Sources, and the configs that choose what a training script does.
  files: '\.(py|ya?ml|json|toml|c|h|inc|inl|def)$'
  # One process sees all the changed files, so each program is checked once. It uses every core by itself.
  require_serial: true

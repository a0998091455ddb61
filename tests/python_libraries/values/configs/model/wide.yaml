defaults:
  - small
width: 64

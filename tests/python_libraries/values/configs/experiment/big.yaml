# @package _global_
defaults:
  - override /model: wide
model:
  depth: 5

defaults:
  - _self_
  - model: small
  - model@teacher: wide
  - optional local: default
  - experiment: null
width: 8
name: run_${model.depth}

_target_: plugins.first_arch.Network
depth: 2
width: ${width}

/* Tells whether ranks hold the same values, without sending those. It is no defence against a forger. */
#ifndef GRADWATCH_RUNTIME_TENSOR_CHECKSUM_H
#define GRADWATCH_RUNTIME_TENSOR_CHECKSUM_H

#include "runtime/tensor/tensor.h"

/* Of the elements' bytes. Waits for the device. */
bool gw_checksum_of(gw_tensor *x, uint64_t *sum);

#endif

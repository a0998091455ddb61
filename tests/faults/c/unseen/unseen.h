#include <gradwatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define NET() GW_SEQUENTIAL(gw_nn_linear(4, 4, NULL), gw_nn_batch_norm(4, NULL))
#define X() gw_randn(GW_SHAPE(8, 4))

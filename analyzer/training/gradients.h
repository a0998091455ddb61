/* What the files of the model tell gradients.c. Evaluators find its entry points in graph.h and module.h. */
#ifndef GRADWATCH_ANALYZER_TRAINING_GRADIENTS_H
#define GRADWATCH_ANALYZER_TRAINING_GRADIENTS_H

#include "analyzer/training/module.h"

gw_sim_origin gw_origin_of(gw_sim *sim, const gw_sim_tensor *tensor);
void gw_origin_add(gw_sim *sim, gw_sim_origin *origin, gw_sim_origin more, gw_guard paths);
/* An op has written numbers of this origin into the tensor. */
void gw_origin_written(gw_sim *sim, gw_sim_tensor *target, gw_sim_origin origin, gw_guard paths);
/* GW005 at the current call, which applies the parameter's gradient on these paths. */
gw_sim_finding *gw_report_unreduced(gw_sim *sim, const gw_sim_tensor *parameter, gw_guard paths, uint32_t counted_at);
/* The write that the current call has made leaves all ranks with the same value. */
void gw_write_synced(const gw_sim *sim, gw_sim_storage *storage);
/* The parameter got values that do not come from its own rank's gradient alone. */
void gw_parameter_restored(gw_sim_storage *storage);

#endif

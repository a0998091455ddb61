#include "python/shim/session.h"

#include <stdlib.h>
#include <string.h>

static const char *read_settings(gw_torch_session *session) {
    gw_settings *settings = &session->settings;
    if (!gw_settings_read(settings, &session->error)) {
        return session->error.text;
    }
    if (settings->device && strcmp(settings->device, "cpu") != 0) {
        return "--device is not available for PyTorch jobs, which choose their own device; leave it out";
    }
    if (!settings->run_id[0]) {
        gw_run_id_new(settings->run_id);
    }
    return NULL;
}

gw_torch_session *gw_torch_new(int major, int minor, gw_torch_options *options) {
    gw_torch_session *session = calloc(1, sizeof *session);
    json_t *warned = json_object();
    if (!session || !warned) {
        free(session);
        json_decref(warned);
        return NULL;
    }
    session->warned = warned;
    session->context.framework = (gw_framework){.pytorch = true, .major = major, .minor = minor};
    session->context.world_size = 1;

    const char *refusal = read_settings(session);
    const gw_settings *settings = &session->settings;
    *options = (gw_torch_options){
        .full_first_step = settings->full_first_step,
        .full_last_step = settings->record_full ? settings->full_last_step : -1,
        .run_id = settings->run_id,
        .refusal = refusal,
        .stop = settings->on_conflict == GW_ON_CONFLICT_STOP,
        .protect = settings->on_conflict == GW_ON_CONFLICT_PROTECT,
        .cpu_requested = settings->device != NULL,
    };
    return session;
}

const char *gw_torch_open(gw_torch_session *session, int rank, int world_size, const char *device) {
    gw_conflict_context *context = &session->context;
    *context = (gw_conflict_context){.framework = context->framework, .rank = rank, .world_size = world_size};
    session->recorder = NULL;
    if (session->settings.no_trace) {
        return NULL;
    }
    const gw_recorder_job job = {
        .rank = rank, .world_size = world_size, .device = device, .framework = context->framework};
    session->recorder = gw_recorder_open(&session->settings, &job, &session->error);
    if (!session->recorder) {
        return session->error.text;
    }
    context->db = session->settings.db;
    return NULL;
}

void gw_torch_set_rank(gw_torch_session *session, int rank, int world_size, const char *device) {
    session->context.rank = rank;
    session->context.world_size = world_size;
    gw_recorder_set_rank(session->recorder, rank, world_size, device);
}

void gw_torch_count_audit(gw_torch_session *session) {
    gw_recorder_count_audit(session->recorder);
}

void gw_torch_note(gw_torch_session *session, const char *text) {
    gw_recorder_note(session->recorder, NULL, text);
}

void gw_torch_give_up(gw_torch_session *session, const char *reason) {
    gw_recorder_give_up(session->recorder, reason);
}

void gw_torch_error(gw_torch_session *session, const char *file, int line, const char *text) {
    gw_recorder_error(session->recorder, file ? &(gw_site){.file = file, .line = line} : NULL, text);
}

void gw_torch_close(gw_torch_session *session, bool failed) {
    gw_recorder_close(session->recorder, failed);
    session->recorder = NULL;
}

uint32_t gw_torch_site(gw_torch_session *session, const char *file, int line) {
    return gw_recorder_site(session->recorder, &(gw_site){.file = file, .line = line});
}

uint32_t gw_torch_label(gw_torch_session *session, const char *model, const char *name, const int64_t *dims, int ndim) {
    return gw_recorder_label(session->recorder, model, name, dims, ndim);
}

int gw_torch_cause(const char *name) {
    return (int)gw_cause_find(name);
}

void gw_torch_write(gw_torch_session *session, int64_t tensor, uint32_t label, uint32_t site, int cause,
                    int64_t version, bool bumped) {
    const gw_write_record write = {.tensor_id = tensor,
                                   .version = version,
                                   .label = label,
                                   .site = site,
                                   .cause = (gw_cause)cause,
                                   .bumped = bumped};
    session->position = gw_recorder_write(session->recorder, &write);
}

const _Atomic int64_t *gw_torch_position(const gw_torch_session *session) {
    return &session->position;
}

int64_t gw_torch_event(gw_torch_session *session, int kind, uint32_t site, uint32_t label, int64_t size) {
    gw_recorder_event(session->recorder, (gw_event_kind)kind, site, label, size);
    if (kind == GW_EVENT_STEP) {
        session->context.step++;
    }
    return session->position = gw_recorder_position(session->recorder);
}

/* The file of one process, written by the recorder's thread alone. */
#ifndef GRADWATCH_DB_RECORDING_RANK_FILE_H
#define GRADWATCH_DB_RECORDING_RANK_FILE_H

#include "db/recorder.h"
#include "db/recording/intern.h"
#include "db/recording/retention.h"

/* What is interned, and how each fills a gw_key:
 *   a site           scope: file      name: function  numbers: line, earliest line
 *   a label          scope: model     name: tensor    numbers: the shape
 *   a conflict kind  scope: saved_by  name: detail    numbers: the columns of its table, from rule to backward_site
 *   a statement      scope: kind      name: text      numbers: site, rank, number */
typedef enum { GW_TABLE_SITES, GW_TABLE_LABELS, GW_TABLE_CONFLICT_KINDS, GW_TABLE_STATEMENTS, GW_TABLE_COUNT } gw_table;

typedef struct {
    uint32_t kind;
    uint64_t place; /* tells its rule and calls from those of others */
    int64_t tensor_id, expected_version, actual_version, saved_seq, write_seq;
    double gradient_error; /* NAN if it was not measured */
} gw_queued_conflict;

/* A row that is too precious to shed, as records are when a commit fails. */
typedef struct {
    int64_t seq, step;
    bool is_checksum;
    union {
        gw_queued_conflict conflict;
        gw_checksum checksum;
    };
} gw_occurrence;

typedef struct {
    int rank, world_size;
    char device[32];
    int64_t backwards, audits;
    int exit_status; /* -1 if unknown */
    bool failed, lossy, closed;
} gw_rank_status;

/* What one transaction stores. */
typedef struct {
    gw_record *records;
    size_t record_count;
    gw_occurrence *occurrences;
    size_t occurrence_count, occurrence_capacity;
    const gw_interned *first[GW_TABLE_COUNT], *last[GW_TABLE_COUNT];
    gw_rank_status status;
    int64_t step;
    bool is_awaited; /* hold nothing back */
} gw_batch;

typedef struct {
    gw_db db;
    int lock;
    gw_encoder *encoder;
    gw_source_index sources;
    const gw_interned *stored[GW_TABLE_COUNT]; /* the last entry of each table that is committed */
    gw_retention retention;
} gw_rank_file;

/* Without room, on the disk or for a descriptor, the job goes on unrecorded. */
typedef enum { GW_RANK_FILE_OPEN, GW_RANK_FILE_NO_ROOM, GW_RANK_FILE_UNUSABLE } gw_rank_file_state;

/* Failures leave their message in file->db.error. Call gw_rank_file_close whatever the result. */
gw_rank_file_state gw_rank_file_open(gw_rank_file *file, const gw_settings *settings, const gw_recorder_job *job);
void gw_rank_file_close(gw_rank_file *file);

/* Takes the write lock for gw_rank_file_commit. False if a reader has the file, or it cannot be used. */
bool gw_rank_file_begin(gw_rank_file *file);
/* If this fails the records are lost, and the rest of the batch may be tried again. */
bool gw_rank_file_commit(gw_rank_file *file, const gw_batch *batch);
/* Whether records wait for the next commit. */
bool gw_rank_file_holds_records(const gw_rank_file *file);
/* Shows other hosts, which may not see the lock, that this process lives. */
void gw_rank_file_touch(const gw_rank_file *file);

#endif

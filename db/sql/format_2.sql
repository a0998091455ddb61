-- Format 2, from format 1. The tables that this leaves alone are described in format_1.sql.

ALTER TABLE trace ADD COLUMN own_run     TEXT;    -- the id that the process had; `run` is the one that its job shares
ALTER TABLE trace ADD COLUMN rendezvous  TEXT;    -- the same in all the processes of one job: see db/rendezvous.h
ALTER TABLE trace ADD COLUMN updated_at  TEXT;
ALTER TABLE trace ADD COLUMN level       TEXT;    -- what was observed; these four are NULL in a trace from format 1
ALTER TABLE trace ADD COLUMN steps       INTEGER;
ALTER TABLE trace ADD COLUMN backwards   INTEGER;
ALTER TABLE trace ADD COLUMN audits      INTEGER;
ALTER TABLE trace ADD COLUMN exit_status INTEGER; -- of the job, in the trace of `gradwatch run` itself
ALTER TABLE trace ADD COLUMN is_new      INTEGER; -- merged, and not yet compared with the other ranks
CREATE INDEX trace_by_own_run ON trace (own_run, rank);
UPDATE trace SET own_run = run, command = without_secrets(command);

-- The file was edited after the program was built or started, so `text` may not be the line that ran.
ALTER TABLE site ADD COLUMN is_doubtful INTEGER;

ALTER TABLE finding ADD COLUMN harm INTEGER;

-- What the conflicts that recur step after step have in common. Ids from 1,000,000,000 on are made by the merge.
CREATE TABLE conflict_kind (
    trace         INTEGER NOT NULL,
    id            INTEGER NOT NULL,
    rule          INTEGER NOT NULL,
    cause         INTEGER NOT NULL,
    harm          INTEGER NOT NULL,
    facts         INTEGER NOT NULL,
    label         INTEGER NOT NULL,
    saved_site    INTEGER NOT NULL,
    forward_site  INTEGER NOT NULL,
    write_site    INTEGER NOT NULL,
    backward_site INTEGER NOT NULL,
    saved_by      TEXT,
    detail        TEXT,
    PRIMARY KEY (trace, id)
) WITHOUT ROWID;
INSERT INTO conflict_kind SELECT * FROM breach;
DROP TABLE breach;

CREATE TABLE conflict (
    trace            INTEGER NOT NULL,
    kind             INTEGER NOT NULL,
    seq              INTEGER NOT NULL,
    step             INTEGER NOT NULL,
    tensor_id        INTEGER NOT NULL,
    expected_version INTEGER NOT NULL,
    actual_version   INTEGER NOT NULL,
    saved_seq        INTEGER NOT NULL,
    write_seq        INTEGER NOT NULL,
    gradient_error   REAL,
    PRIMARY KEY (trace, kind, seq)
) WITHOUT ROWID;
INSERT INTO conflict SELECT *, NULL FROM occurrence;
DROP TABLE occurrence;

-- What a process said in words.
CREATE TABLE statement (
    trace  INTEGER NOT NULL,
    id     INTEGER NOT NULL,
    kind   TEXT NOT NULL,    -- note; loss: why records are missing; error: the job's own; whereabouts: of a stuck rank
    site   INTEGER NOT NULL,
    rank   INTEGER,          -- these two are for whereabouts: whose, and the number of the collective that it is in
    number INTEGER,
    text   TEXT,
    PRIMARY KEY (trace, id)
) WITHOUT ROWID;

-- Ranks with the same replica_set, round and tensor's name must have the same value.
CREATE TABLE checksum (
    trace       INTEGER NOT NULL,
    replica_set INTEGER NOT NULL,
    label       INTEGER NOT NULL,
    round       INTEGER NOT NULL,
    value       INTEGER NOT NULL,
    step        INTEGER NOT NULL,
    seq         INTEGER NOT NULL,
    site        INTEGER NOT NULL,
    PRIMARY KEY (trace, replica_set, label, round)
) WITHOUT ROWID;

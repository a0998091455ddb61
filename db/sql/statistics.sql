-- Typical sizes, for the query planner. Every trace has this shape, and without them SQLite reads all the steps of a
-- rank to find one tensor's writes. They live in the file, so plain sqlite3 profits too.
ANALYZE sqlite_master;
DELETE FROM sqlite_stat1;
INSERT INTO sqlite_stat1 VALUES
    ('trace', 'trace_by_run', '16 8 1'),
    ('trace', 'trace_by_own_run', '16 8 1'),
    ('site', 'site', '1600 100 1'),
    ('label', 'label', '8000 500 1'),
    ('label', 'label_by_name', '8000 16'),
    ('item', 'item', '1600000 100000 200 1'),
    ('item', 'item_by_label', '1600000 100000 100'),
    ('segment', 'segment', '1600000 100000 1 1'),
    ('segment', 'segment_by_pattern', '1600000 100000 200 1'),
    ('conflict_kind', 'conflict_kind', '1600 100 1'),
    ('conflict', 'conflict', '160000 10000 100 1');
ANALYZE sqlite_master;

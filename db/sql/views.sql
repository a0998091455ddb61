-- The views of the current format, made anew after every migration. Those that start with an underscore are private.
-- _rules, _causes and _harms come before them, from the records in rules/: see db/format.c.

CREATE VIEW runs AS
SELECT run,
       coalesce(max(CASE WHEN rank IS NULL THEN command END), min(command)) AS command,
       min(started_at) AS started_at,
       max(world_size) AS world_size,
       coalesce(max(CASE WHEN rank IS NOT NULL THEN device END), max(device)) AS device,
       CASE
           WHEN max(state = 'open') THEN 'running'
           WHEN max(lossy) THEN 'incomplete'
           -- A rank that fails takes the others down, so their deaths do not make the run incomplete.
           WHEN max(failed AND rank IS NOT NULL) AND NOT max(rank IS NULL AND state = 'closed' AND NOT failed)
               THEN 'failed'
           WHEN max(state = 'dead') THEN 'incomplete'
           WHEN max(failed AND rank IS NULL) THEN 'failed'
           WHEN count(DISTINCT rank) BETWEEN 1 AND max(world_size) - 1 THEN 'incomplete'
           ELSE 'ok'
       END AS status
FROM trace
GROUP BY run;

-- A run may start a rank several times, as when torchrun restarts its workers.
CREATE VIEW _traces AS
SELECT id, run, rank,
       (SELECT count(*) FROM trace AS earlier
        WHERE earlier.run = trace.run AND earlier.rank = trace.rank
          AND (earlier.started_at, earlier.token) < (trace.started_at, trace.token)) AS attempt
FROM trace;

CREATE VIEW _records AS
SELECT trace.id AS trace, trace.run, trace.rank, segment.seq + item.position AS seq, segment.step, item.kind,
       item.tensor_id + segment.repetition * item.tensor_stride AS tensor_id,
       item.value + segment.repetition * item.value_stride AS value,
       item.label, label.model, label.name, label.shape, item.bumped,
       (SELECT name FROM _causes WHERE id = item.cause) AS cause, site.file, site.line, trace.attempt
FROM _traces AS trace
JOIN segment ON segment.trace = trace.id
JOIN item ON item.trace = segment.trace AND item.pattern = segment.pattern
LEFT JOIN label ON label.trace = item.trace AND label.id = item.label
LEFT JOIN site ON site.trace = item.trace AND site.id = item.site;

CREATE VIEW writes AS
SELECT run, rank, seq, step, tensor_id, model, name AS tensor, shape, value AS version, bumped, cause, file, line,
       attempt
FROM _records
WHERE kind = 0;

CREATE VIEW version_bumps AS
SELECT * FROM writes WHERE bumped;

-- Counts writes without listing them: each item with the number of its repetitions.
CREATE VIEW _write_counts AS
SELECT trace.run, trace.rank, uses.times, item.bumped, (SELECT name FROM _causes WHERE id = item.cause) AS cause,
       site.file, site.line
FROM trace
JOIN (SELECT trace, pattern, count(*) AS times FROM segment GROUP BY trace, pattern) AS uses ON uses.trace = trace.id
JOIN item ON item.trace = uses.trace AND item.pattern = uses.pattern
LEFT JOIN site ON site.trace = item.trace AND site.id = item.site
WHERE item.kind = 0;

CREATE VIEW events AS
SELECT run, rank, seq, step,
       CASE kind WHEN 1 THEN 'forward' WHEN 2 THEN 'backward' WHEN 3 THEN 'step' WHEN 4 THEN 'collective' END AS kind,
       model, name, CASE kind WHEN 4 THEN value END AS bytes, file, line, attempt
FROM _records
WHERE kind <> 0;

CREATE VIEW _conflict_kinds AS
SELECT trace.run, trace.rank, trace.attempt, kind.*, label.model, label.name AS tensor, label.shape,
       saved.file AS saved_file, saved.line AS saved_line,
       forward.file AS forward_file, forward.line AS forward_line,
       write.file AS write_file, write.line AS write_line,
       backward.file AS backward_file, backward.line AS backward_line
FROM _traces AS trace
JOIN conflict_kind AS kind ON kind.trace = trace.id
LEFT JOIN label ON label.trace = kind.trace AND label.id = kind.label
LEFT JOIN site AS saved ON saved.trace = kind.trace AND saved.id = kind.saved_site
LEFT JOIN site AS forward ON forward.trace = kind.trace AND forward.id = kind.forward_site
LEFT JOIN site AS write ON write.trace = kind.trace AND write.id = kind.write_site
LEFT JOIN site AS backward ON backward.trace = kind.trace AND backward.id = kind.backward_site;

CREATE VIEW conflicts AS
SELECT run, rank, seq, step, printf('GW%03d', rule) AS rule, nullif(tensor_id, 0) AS tensor_id, model, tensor, shape,
       CASE WHEN rule IN (SELECT id FROM _rules WHERE is_overwrite) THEN expected_version END AS expected_version,
       CASE WHEN rule IN (SELECT id FROM _rules WHERE is_overwrite) THEN actual_version END AS actual_version,
       (SELECT name FROM _harms WHERE _harms.id = harm) AS harm,
       saved_file, saved_line, forward_file, forward_line, write_file, write_line, backward_file, backward_line,
       (SELECT name FROM _causes WHERE _causes.id = cause) AS cause, saved_by, detail, attempt, gradient_error
FROM _conflict_kinds AS known
JOIN conflict ON conflict.trace = known.trace AND conflict.kind = known.id;

CREATE VIEW _checksums AS
SELECT trace.run, trace.rank, trace.attempt, checksum.*, label.model, label.name
FROM _traces AS trace
JOIN checksum ON checksum.trace = trace.id
LEFT JOIN label ON label.trace = checksum.trace AND label.id = checksum.label;

CREATE VIEW findings AS
SELECT printf('GW%03d', rule) AS rule, message, tensor,
       saved_file, saved_line, forward_file, forward_line, write_file, write_line, backward_file, backward_line,
       (SELECT name FROM _harms WHERE id = harm) AS harm
FROM finding;

-- The join. A line of a running program lies in the static call whose range holds it. A call through a function
-- pointer has no line, which makes the tests on it NULL.
CREATE VIEW _matches AS
SELECT run, trace, kind, finding, same_write IS 1 AS is_exact
FROM (SELECT b.run, b.trace, b.id AS kind, f.id AS finding, _rules.is_overwrite, _rules.hides_behind_later_save,
             b.backward_file = f.backward_file AND b.backward_line BETWEEN f.backward_line AND f.backward_last
                 AS same_backward,
             b.write_file = f.write_file AND b.write_line BETWEEN f.write_line AND f.write_last AS same_write,
             b.write_file = f.write_file AND b.write_line BETWEEN f.expression_line AND f.expression_last
                 AS same_expression,
             b.write_file = f.forward_file AND b.write_line BETWEEN f.forward_line AND f.forward_last
                 AS predicted_saver_wrote,
             b.forward_file = f.write_file AND b.forward_line BETWEEN f.write_line AND f.write_last
                 AS predicted_writer_saved
      FROM _conflict_kinds AS b
      JOIN finding AS f ON f.rule = b.rule
      JOIN _rules ON _rules.id = b.rule)
WHERE (same_write AND (NOT is_overwrite OR same_backward IS NOT 0))
   OR (same_write IS NULL AND same_backward)
   -- C leaves the order of f(g(), h()) open.
   OR (is_overwrite AND same_backward IS NOT 0 AND (same_expression OR (predicted_saver_wrote AND predicted_writer_saved)))
   -- A conflict names only the newest stale save, so one more forward hides the predicted pair.
   OR (hides_behind_later_save AND same_backward AND predicted_writer_saved);

-- A database with findings and no run lists them under a NULL run.
CREATE VIEW _unconfirmed AS
SELECT known.run, f.*,
       CASE WHEN EXISTS (SELECT 1 FROM trace JOIN site ON site.trace = trace.id
                         WHERE trace.run = known.run
                           AND site.file = f.write_file AND site.line BETWEEN f.write_line AND f.write_last)
             AND (f.backward_file IS NULL
                  OR EXISTS (SELECT 1 FROM trace JOIN site ON site.trace = trace.id
                             WHERE trace.run = known.run AND site.file = f.backward_file
                               AND site.line BETWEEN f.backward_line AND f.backward_last))
            THEN 'not_observed' ELSE 'not_run'
       END AS status
FROM finding AS f
LEFT JOIN (SELECT DISTINCT run FROM trace) AS known
WHERE NOT EXISTS (SELECT 1 FROM _matches WHERE _matches.run = known.run AND _matches.finding = f.id);

-- One row stands for all the ranks and tensors that break a rule between the same calls, and for all the calls at which
-- the ranks were when they diverged. SQLite takes the other columns from the row with the minimum: a predicted one,
-- and among those the conflict that the error named.
CREATE VIEW diagnoses AS
SELECT run, printf('GW%03d', rule) AS rule, CASE WHEN predicted THEN 'confirmed' ELSE 'runtime_only' END AS status,
       saved_file, saved_line, forward_file, forward_line, write_file, write_line, backward_file, backward_line
FROM (SELECT *, min(printf('%d %010d %010d', NOT predicted, id, rank))
      FROM (SELECT *, EXISTS (SELECT 1 FROM _matches WHERE trace = b.trace AND kind = b.id) AS predicted,
                   (SELECT differs_by_rank FROM _rules WHERE id = b.rule) AS differs_by_rank
            FROM _conflict_kinds AS b)
      GROUP BY run, rule, coalesce(forward_file, saved_file), coalesce(forward_line, saved_line),
               CASE WHEN NOT differs_by_rank THEN write_file || ':' || write_line END, backward_file, backward_line)
UNION ALL
SELECT run, printf('GW%03d', rule), status,
       saved_file, saved_line, forward_file, forward_line, write_file, write_line, backward_file, backward_line
FROM _unconfirmed;

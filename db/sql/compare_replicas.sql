-- Makes the replica-drift conflicts of the runs that have new traces, from the checksums of their ranks.
--
-- Replicas drift if they differ in the latest round that several ranks recorded. The conflict stands at the first round
-- since they were last equal: with rounds 1 equal, 2 different, 4 equal, 8 and 16 different, it stands at round 8.
DELETE FROM conflict
WHERE kind >= 1000000000 AND trace IN (SELECT id FROM trace WHERE run IN (SELECT run FROM trace WHERE is_new));
DELETE FROM conflict_kind
WHERE id >= 1000000000 AND trace IN (SELECT id FROM trace WHERE run IN (SELECT run FROM trace WHERE is_new));

CREATE TEMP TABLE drift AS
WITH seen AS MATERIALIZED (
    SELECT * FROM _checksums WHERE run IN (SELECT run FROM trace WHERE is_new)
), compared AS MATERIALIZED (
    SELECT run, attempt, replica_set, name, round, min(step) AS step, count(DISTINCT value) = 1 AS are_equal
    FROM seen GROUP BY run, attempt, replica_set, name, round HAVING count(DISTINCT rank) > 1
), since AS MATERIALIZED (
    SELECT *, max(CASE WHEN are_equal THEN round END) OVER replicas AS equal_round,
              max(CASE WHEN are_equal THEN step END) OVER replicas AS equal_step
    FROM compared WINDOW replicas AS (PARTITION BY run, attempt, replica_set, name)
), first AS MATERIALIZED (
    SELECT run, attempt, replica_set, name, min(round) AS round, equal_step
    FROM since WHERE round > coalesce(equal_round, -1) GROUP BY run, attempt, replica_set, name
)
SELECT seen.trace, 1000000000 + seen.label AS kind, seen.label, seen.site, seen.seq, seen.step, first.equal_step
FROM first
JOIN seen ON (seen.run, seen.attempt, seen.replica_set, seen.round) = (first.run, first.attempt, first.replica_set, first.round)
         AND seen.name IS first.name
WHERE NOT EXISTS (SELECT 1 FROM _conflict_kinds AS known JOIN _rules ON _rules.id = known.rule
                  WHERE known.run = first.run AND known.attempt = first.attempt
                    AND _rules.name IN ('unreduced-gradients', 'replica-drift')
                    AND coalesce(known.model = seen.model, 1));

INSERT OR IGNORE INTO conflict_kind
SELECT trace, kind, (SELECT id FROM _rules WHERE name = 'replica-drift'), 0, 0, 0, label, 0, 0, site, 0, NULL,
       'They were last seen to be equal at step ' || equal_step || '.'
FROM drift;
INSERT OR IGNORE INTO conflict SELECT trace, kind, seq, step, 0, 0, 0, 0, 0, NULL FROM drift;
DROP TABLE drift;

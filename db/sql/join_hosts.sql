-- Gives one id, the lowest, to runs that are the parts of one job. Two runs are, if they have no rank in common, and
-- their processes had the same rendezvous at the same time. A minute's slack allows for the clocks of two hosts.
WITH part AS MATERIALIZED (
    SELECT own_run, rendezvous, julianday(min(started_at)) AS first, julianday(max(updated_at)) + 60.0 / 86400 AS last
    FROM trace
    WHERE rendezvous IN (SELECT rendezvous FROM trace WHERE own_run IN (SELECT own_run FROM trace WHERE is_new))
    GROUP BY own_run, rendezvous
), pair AS MATERIALIZED (
    SELECT a.own_run AS one, b.own_run AS other, abs(a.first - b.first) AS distance,
           coalesce((SELECT min(rank) FROM trace WHERE own_run = b.own_run), b.own_run) AS other_rank
    FROM part AS a JOIN part AS b USING (rendezvous)
    WHERE a.first <= b.last AND b.first <= a.last AND a.own_run <> b.own_run
      AND NOT EXISTS (SELECT rank FROM trace WHERE own_run = a.own_run AND rank IS NOT NULL
                      INTERSECT SELECT rank FROM trace WHERE own_run = b.own_run)
), nearest AS MATERIALIZED (
    -- The next job may meet at the same address within that minute, so each rank pairs with the nearest start only.
    SELECT one, other, min(distance) FROM pair GROUP BY one, other_rank
), joined AS MATERIALIZED (
    SELECT one AS own_run, min(one, min(other)) AS run
    FROM nearest
    WHERE (other, one) IN (SELECT one, other FROM nearest)
    GROUP BY one
)
UPDATE trace SET run = coalesce((SELECT run FROM joined WHERE joined.own_run = trace.own_run), own_run), is_new = 1
WHERE own_run IN (SELECT own_run FROM part);

-- The trace of `gradwatch run` follows those of the ranks that it started.
UPDATE trace SET run = (SELECT min(run) FROM trace AS sibling WHERE sibling.own_run = trace.own_run)
WHERE is_new AND own_run IS NOT NULL;

-- The statements of the kind ?2 in the run ?1, with those that several ranks made as one row; errors by their first line.
-- Only the latest error of a process counts, and only if the process or the job then failed. Of whereabouts,
-- a rank's own latest word counts, or else the latest of another rank.
-- SQLite takes the other columns from the row with the minimum.
WITH said AS (
    SELECT statement.*, coalesce(statement.rank, trace.rank, -1) AS subject, site.file, site.line,
           row_number() OVER (PARTITION BY coalesce(statement.rank, -trace.id)
                              ORDER BY statement.rank IS NOT trace.rank, trace.started_at DESC, statement.id DESC) AS age
    FROM trace
    JOIN statement ON statement.trace = trace.id
    LEFT JOIN site ON site.trace = trace.id AND site.id = statement.site
    WHERE trace.run = ?1 AND statement.kind = ?2
      AND (?2 <> 'error' OR trace.failed OR trace.state = 'dead' OR EXISTS (SELECT 1 FROM trace WHERE run = ?1 AND exit_status))
)
SELECT text, trace, site, min(subject), count(DISTINCT subject), number,
       ?2 = 'error' AND EXISTS (SELECT 1 FROM item WHERE item.trace = said.trace AND item.kind = 2 AND item.site = said.site)
FROM said
WHERE age = 1 OR ?2 IN ('note', 'loss')
GROUP BY iif(?2 = 'error', substr(text, 1, instr(text || char(10), char(10))), text), file, line, CASE WHEN ?2 = 'whereabouts' THEN subject END
ORDER BY 4, id

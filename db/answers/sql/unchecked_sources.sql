-- Where to start a check of the C program of the run ?1, unless there has been one: the files of its conflicts'
-- backwards and of its last ones. Other files, such as a model's, are often shared with other programs.
WITH c_trace AS (
    SELECT id FROM trace WHERE run = ?1 AND pytorch_major IS NULL
), anchor AS (
    SELECT DISTINCT site.file
    FROM c_trace JOIN site ON site.trace = c_trace.id
    WHERE site.file GLOB '/*'
      AND (site.id IN (SELECT iif(backward_site, backward_site, write_site) FROM conflict_kind WHERE trace = c_trace.id)
           OR site.id IN (SELECT item.site FROM item
                          WHERE item.trace = c_trace.id AND kind = 2
                            AND pattern IN (SELECT pattern FROM segment WHERE trace = c_trace.id
                                            ORDER BY step DESC, seq DESC LIMIT 8)))
)
SELECT file FROM anchor
WHERE NOT EXISTS (SELECT 1 FROM anchor JOIN checked_source USING (file))

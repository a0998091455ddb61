-- Where to start a check of the program of the run ?1, unless there has been one: the files of its conflicts' backwards,
-- and in C of its last ones too. Other files, such as a model's, are often shared with other programs.
WITH anchor AS (
    SELECT DISTINCT site.file
    FROM trace JOIN site ON site.trace = trace.id
    WHERE trace.run = ?1 AND site.file GLOB iif(pytorch_major, '/*.py', '/*') AND site.file NOT GLOB '*/site-packages/*'
      AND (site.id IN (SELECT iif(backward_site, backward_site, write_site) FROM conflict_kind WHERE trace = trace.id)
           OR pytorch_major IS NULL
              AND site.id IN (SELECT item.site FROM item
                              WHERE item.trace = trace.id AND kind = 2
                                AND pattern IN (SELECT pattern FROM segment WHERE trace = trace.id
                                                ORDER BY step DESC, seq DESC LIMIT 8)))
)
SELECT file FROM anchor
WHERE NOT EXISTS (SELECT 1 FROM anchor JOIN checked_source USING (file))

-- The files that an explanation of the run ?1 rests on, with their hashes at the run and at the check, and whether the
-- job may have run another text than it recorded.
SELECT file, max(run_hash), (SELECT hash FROM checked_source AS checked WHERE checked.file = used.file), max(is_doubtful)
FROM (SELECT site.file, site.hash AS run_hash, site.is_doubtful
      FROM trace JOIN site ON site.trace = trace.id WHERE trace.run = ?1
      UNION SELECT saved_file, NULL, NULL FROM finding
      UNION SELECT forward_file, NULL, NULL FROM finding
      UNION SELECT write_file, NULL, NULL FROM finding
      UNION SELECT backward_file, NULL, NULL FROM finding) AS used
WHERE file IS NOT NULL
GROUP BY file

-- Whether the replicas of the model ?2 in the run ?1 were compared after the step ?3, and were equal the last time.
SELECT are_equal
FROM (SELECT attempt, round, count(DISTINCT value) = 1 AS are_equal
      FROM _checksums WHERE run = ?1 AND model IS ?2 AND step > ?3
      GROUP BY attempt, replica_set, name, round HAVING count(DISTINCT rank) > 1)
ORDER BY attempt DESC, round DESC, are_equal

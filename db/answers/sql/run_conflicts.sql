-- Each breach of the run ?1, with its first conflict, in the order in which they happened. Of the calls at
-- which ranks diverged, a predicted one comes first.
SELECT b.trace, b.id, b.rank, b.rule, b.cause, b.harm, b.facts, b.model, b.tensor, b.shape, b.saved_by, b.detail,
       first.step, first.expected_version, first.actual_version,
       (SELECT step FROM occurrence WHERE trace = b.trace AND breach = b.id ORDER BY seq DESC LIMIT 1),
       coalesce(b.model || ' ' || b.tensor, b.tensor, b.shape || ' ' || b.saved_line, ''),
       (SELECT finding FROM _matches WHERE trace = b.trace AND breach = b.id ORDER BY is_exact DESC, finding) AS finding,
       b.saved_site, b.forward_site, b.write_site, b.backward_site
FROM _breaches AS b
JOIN occurrence AS first ON first.trace = b.trace AND first.breach = b.id
    AND first.seq = (SELECT min(seq) FROM occurrence WHERE trace = b.trace AND breach = b.id)
WHERE b.run = ?1
ORDER BY b.rule = 7 AND finding IS NULL, first.step, b.rank, b.trace, b.id

-- Each kind of conflict in the run ?1, with its first one, in the order in which they happened. Of the calls at which
-- ranks diverged, a predicted one comes first.
SELECT b.trace, b.id, b.rank, b.rule, b.cause, b.harm, b.facts, b.model, b.tensor, b.shape, b.saved_by, b.detail,
       first.step, first.expected_version, first.actual_version,
       (SELECT step FROM conflict WHERE trace = b.trace AND kind = b.id ORDER BY seq DESC LIMIT 1),
       (SELECT max(gradient_error) FROM conflict WHERE trace = b.trace AND kind = b.id),
       coalesce(b.model || ' ' || b.tensor, b.tensor, b.shape || ' ' || b.saved_line, ''),
       (SELECT finding FROM _matches WHERE trace = b.trace AND kind = b.id ORDER BY is_exact DESC, finding) AS finding,
       b.saved_site, b.forward_site, b.write_site, b.backward_site
FROM _conflict_kinds AS b
JOIN conflict AS first ON first.trace = b.trace AND first.kind = b.id
    AND first.seq = (SELECT min(seq) FROM conflict WHERE trace = b.trace AND kind = b.id)
WHERE b.run = ?1
ORDER BY b.rule IN (SELECT id FROM _rules WHERE differs_by_rank) AND finding IS NULL, first.step, b.rank, b.trace, b.id

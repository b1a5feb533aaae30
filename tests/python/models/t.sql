-- Rows with nulls, ties, negative numbers and awkward text.
SELECT id, g, n, CAST(x AS DOUBLE) AS x, s, ok, CAST(ts AS TIMESTAMPTZ) AS ts, string_to_array(tags, ';') AS tags, j
FROM (VALUES
    (1, 'a', 10, 1.5, 'Alpha', true, '2026-01-01 00:00:00', 'x;y', '{"k": 1, "o": {"s": "v", "l": [4, 5]}}'),
    (2, 'a', 10, 2.5, 'beta_1', false, '2026-01-01 10:30:15.25', 'y', '{"k": null}'),
    (3, 'a', -7, NULL, ' pad ', NULL, '2026-01-04 23:59:59', NULL, '{}'),
    (4, 'b', NULL, -2.5, 'a.b%', true, NULL, 'z;x;z', NULL),
    (5, 'b', 3, 0.0, '', true, '2026-02-28 12:00:00', 'x', '{"k": 2.5, "o": {"s": "é"}}'),
    (6, NULL, 0, 17156.0, NULL, false, '2026-03-01 01:02:03', 'y;x', '[1]'),
    (7, NULL, 3, 0.1, 'naïve é', NULL, '2025-12-31 23:00:00', NULL, '{"k": "7"}'),
    (8, 'c', NULL, NULL, '12', NULL, NULL, NULL, NULL),
    (9, 'a', 25, 2.5, 'alpha', true, '2026-01-01 10:30:15.25', 'w', '{"k": 3}')
) AS v(id, g, n, x, s, ok, ts, tags, j)

-- One query per line, over the tables of models/. Each must give DuckDB's rows: in its order too, if it ends with
-- ORDER BY. A line that ends in `-- refused: TEXT` must fail with that text instead.

-- Plain queries and names
SELECT * FROM gold_t ORDER BY id
SELECT 1, 'a', NULL, 1.5, true, 1e3
SELECT 1 FROM gold_t
SELECT 1 FROM gold_none
SELECT ID, Gold_T.G, "n" FROM GOLD_T
SELECT id, id, n + 1, n + 2 FROM gold_t
SELECT n AS id, id AS n FROM gold_t ORDER BY n
SELECT n * 2 AS twice, twice + 1 AS more FROM gold_t WHERE twice > 0
SELECT * EXCLUDE (j, tags) REPLACE (n + 1 AS n) FROM gold_t
FROM gold_u
SELECT id FROM gold_t WHERE 1 = 1.0
SELECT id FROM gold_t WHERE NULL = NULL
SELECT id FROM gold_t WHERE false
SELECT id FROM gold_t WHERE NULL
SELECT * FROM (VALUES (1, NULL), (2.5, 'x')) AS v(a, b) ORDER BY a

-- Nulls and logic
SELECT id, ok IS TRUE, ok IS NOT TRUE, ok IS FALSE, ok IS NOT FALSE, NOT ok, ok AND n > 3, ok OR n > 3 FROM gold_t
SELECT id FROM gold_t WHERE ok IS NOT TRUE
SELECT id FROM gold_t WHERE g <> 'a'
SELECT id FROM gold_t WHERE NOT (n > 3 OR x > 2)
SELECT id, n IN (3, 10), n IN (3, NULL), n NOT IN (3, NULL), g NOT IN ('a'), x IN (1, 2.5), n IN (id, 10) FROM gold_t
SELECT id FROM gold_t WHERE (g, n) IN (('a', 10), ('b', 3))
SELECT id, n BETWEEN 0 AND 10, n NOT BETWEEN 0 AND 10, n BETWEEN NULL AND 3, x BETWEEN 1 AND n FROM gold_t
SELECT id FROM gold_t WHERE g IS DISTINCT FROM 'a' AND id > 4 OR id = 1
SELECT id FROM gold_t WHERE id > 4 AND g IS DISTINCT FROM 'c' OR NOT n IS NOT DISTINCT FROM 10 AND id = 3
SELECT 'n' || id + 1, 1_000 FROM gold_t WHERE j ->> 'k' = '3'
SELECT id, n IS NOT DISTINCT FROM NULL, n = NULL, NULL IS NULL FROM gold_t
SELECT id, CASE WHEN n > 3 THEN 'big' WHEN n > 0 THEN 'small' END, CASE g WHEN 'a' THEN 1 WHEN NULL THEN 2 ELSE 0.5 END FROM gold_t
SELECT id, coalesce(n, x, 0), ifnull(g, '?'), nullif(n, 10), if(ok, n, -1), greatest(n, x, 2), least(n, id), greatest(g, s) FROM gold_t
SELECT id FROM gold_t WHERE n = '10' AND ok = 'true'
SELECT id FROM gold_t WHERE ok = 1

-- Arithmetic
SELECT id, n / 4, n // 4, n % 4, n // -4, n % -4, n // 0, n % 0, -n, n * x, x % 2, x // 2, 7 / 2 FROM gold_t
SELECT id FROM gold_t WHERE x / 1000 = 17.156
SELECT id, n / 0, x / x, n / nullif(x, 0) FROM gold_t
SELECT id, isnan(x / x), isinf(n / x), isfinite(n / x) FROM gold_t
SELECT 2000000000::BIGINT * 2000000000, 10 - 2 * 3 // 2, 2 + 7 // 2 * 2
SELECT id, round(x), round(x, 1), round(x / 7, 3), round(n), round(n, -1), round(x, -2), ceil(x), floor(x), trunc(x), abs(n), abs(x), sign(x) FROM gold_t
SELECT id, pow(n, 2), power(2, -id), sqrt(id), ln(id), log(id), log(2, id), log2(id), exp(id), cbrt(n), mod(n, 3), sin(n), pi() FROM gold_t
SELECT id, cos(n), tan(x), asin(1 / id), acos(1 / id), atan(x), degrees(x), radians(n), log10(id), sqrt(2), ceil(n), floor(NULL) FROM gold_t
SELECT id, CAST(x AS INT), CAST(n AS DOUBLE), CAST(ok AS INT), n::BOOLEAN, x::DECIMAL(10, 1), CAST(2.5 AS INT), '2.5'::INT FROM gold_t
SELECT id, CAST(n AS TEXT), CAST(x AS VARCHAR), ok::TEXT, ts::TEXT, ts::DATE::TEXT, TRY_CAST(s AS INT), TRY_CAST(s AS DOUBLE) FROM gold_t
SELECT count(n) - count(*), length('a') - length('abc'), count(DISTINCT g) - 10, -count(*) FROM gold_t
SELECT 9223372036854775807 + id FROM gold_t -- refused: 64 bits
SELECT CAST(s AS INT) FROM gold_t -- refused: TRY_CAST
SELECT 2 ^ 3 -- refused: pow(

-- Text
SELECT id, s || g, s || n, concat(s, g, n), concat_ws('-', g, s, x), upper(s), lower(s), length(s), strlen(s), reverse(s) FROM gold_t
SELECT id, s LIKE 'a%', s ILIKE 'A%A', s NOT LIKE '%_1', s LIKE 'a.b_', s LIKE '%!%' ESCAPE '!', s LIKE '', s LIKE g || '%', 'alpha' LIKE s FROM gold_t
SELECT id, substr(s, 2), substr(s, 2, 2), substr(s, 0, 2), substr(s, -2), substr(s, -3, 2), substr(s, id), substring(s FROM 2 FOR 3), substr(s, 3, -1) FROM gold_t
SELECT id, left(s, 2), left(s, -1), right(s, 2), right(s, 7), right(s, -1), left(s, n), right(s, n) FROM gold_t
SELECT id, trim(s), ltrim(s), rtrim(s), trim(BOTH 'a' FROM s), rtrim(s, 'a1'), lpad(s, 6, '*'), rpad(g, 3, '.') FROM gold_t
SELECT id, strpos(s, '.'), position('é' IN s), contains(s, '.'), contains(s, g), starts_with(s, 'a'), ends_with(s, g), replace(s, 'a', '$0'), replace(s, '', 'x') FROM gold_t
SELECT id, split_part(s, 'a', 1), split_part(s, 'a', 2), split_part(s, 'a', -1), split_part(s, '_', 9), string_split(s, 'a') FROM gold_t
SELECT id, regexp_matches(s, '^a'), regexp_matches(s, '^a', 'i'), regexp_full_match(s, 'a|al'), regexp_extract(s, '([a-z])(.)', 2), regexp_extract(s, '\d+') FROM gold_t
SELECT id, regexp_replace(s, '[aA]', '<\0>'), regexp_replace(s, '(a)', '\1$', 'g'), s SIMILAR TO '.*a' FROM gold_t
SELECT id FROM gold_t WHERE s > 'a' ORDER BY s
SELECT id, rtrim(s, g), ltrim('ab', g), rtrim(s, NULL), starts_with('ab', g), ends_with('ba', g), regexp_matches('ab', g), lpad('a', id::INT, '.'), lpad(g, n::INT, '.') FROM gold_t WHERE id <> 3
SELECT id, split_part('cab', g, 1), split_part(s, 'a', id - 2), string_split('cab', g), list_contains(['a', 'c'], g), [5, 6][id] FROM gold_t WHERE g IS NOT NULL
SELECT id, split_part(s, 'a', 0), split_part(s, 'a', NULL), split_part(s, NULL, 1), split_part('a,b', ',', 2), lpad('abc', 2, '''') FROM gold_t
SELECT 'it''s', 'a\b', lower('A\B'), upper('it''s')
SELECT id FROM gold_t WHERE s ~ 'a' -- refused: regexp_matches
SELECT id FROM gold_t WHERE s = 12 -- refused: CAST

-- JSON and lists
SELECT id, j ->> 'k', j ->> '$.o.s', j -> 'o' ->> 's', json_extract_string(j, '$.o.l[1]'), j ->> 0, (j ->> 'k')::DOUBLE + 1 FROM gold_t
SELECT id FROM gold_t WHERE j ->> 'k' = '3'
SELECT id, len(tags), list_contains(tags, 'x'), array_contains(tags, g), tags[1], tags[-1], tags[0], t.tags[5], array_to_string(tags, '+') FROM gold_t t
SELECT id, [n, id], [1, 2.5] FROM gold_t
SELECT id, unnest(tags) AS tag FROM gold_t
SELECT tag, count(*) FROM gold_t, UNNEST(tags) AS u(tag) GROUP BY tag
SELECT tags, count(*) FROM gold_t GROUP BY tags

-- Times
SELECT id, ts > '2026-01-01', ts = '2026-01-01 10:30:15.25', '2026-01-02T00:00:00Z' < ts, ts >= DATE '2026-01-04', ts < TIMESTAMP '2026-01-01 00:00:01' FROM gold_t
SELECT id FROM gold_t WHERE ts BETWEEN '2026-01-01T02:00:00+02:00' AND '2026-02-28' OR ts IN ('2026-03-01 01:02:03')
SELECT id, ts::DATE, date(ts), ts::DATE + 1, ts::DATE - DATE '2026-01-01', ts::DATE = '2026-01-01', ts::DATE::TIMESTAMP FROM gold_t
SELECT id, ts + INTERVAL '90 minutes', ts - INTERVAL 1 DAY, ts + INTERVAL '2' HOUR, ts + n * INTERVAL '1 second', ts::DATE + INTERVAL '1 hour 1 min' FROM gold_t
SELECT id, extract(year FROM ts), extract(dow FROM ts), date_part('week', ts), month(ts), day(ts), hour(ts), minute(ts), second(ts), epoch(ts), epoch_ms(ts) FROM gold_t
SELECT id, date_part('isoyear', ts), date_part('quarter', ts), date_part('doy', ts), date_part('isodow', ts), date_part('dow', DATE '2026-03-01'), strftime(ts, '%H o''clock') FROM gold_t
SELECT id, date_trunc('day', ts), date_trunc('week', ts), date_trunc('month', ts), date_trunc('minute', ts), time_bucket(INTERVAL '7 minutes', ts) FROM gold_t
SELECT id, strftime(ts, '%Y-%m-%d %H:%M:%S %a'), to_timestamp(x), date_diff('hour', TIMESTAMPTZ '2026-01-01 00:00:00', ts), date_diff('day', ts, ts + INTERVAL '1 hour') FROM gold_t
SELECT max(ts) - min(ts), epoch(max(ts) - min(ts)), max(ts) - min(ts) > INTERVAL '1 week', quantile_disc(ts, 0.5), median(ts) FROM gold_t
SELECT count(*) FROM gold_t WHERE ts < now() + INTERVAL '36500 days' AND current_date > DATE '2000-01-01'
SELECT ts + INTERVAL '1 month' FROM gold_t -- refused: DuckDB
SELECT ts AT TIME ZONE 'Asia/Tokyo' FROM gold_t -- refused: DuckDB
SELECT id FROM gold_t WHERE ts > 'yesterday' -- refused: not a timestamp

-- Aggregates
SELECT count(*), count(n), count(DISTINCT n), sum(n), avg(n), min(n), max(x), sum(x), min(s), max(ts), sum(ok), min(ok) FROM gold_t
SELECT count(*), count(n), count(DISTINCT n), sum(n), sum(x), avg(x), min(s), median(x), stddev(x), count_if(ok), array_agg(n), string_agg(s, ','), first(n), bool_or(ok) FROM gold_none
SELECT g, count(*), count(n), count(DISTINCT n), sum(n), sum(x), avg(x), min(s), median(n), stddev(x), var_pop(n), stddev_pop(x), count_if(ok), bool_and(ok), bool_or(ok) FROM gold_t GROUP BY g
SELECT sum(1), count(1), count(NULL), avg(2), min('a'), sum(0.5), sum(NULL), count(DISTINCT 1), 7 FROM gold_t
SELECT g, sum(1), sum(2) * 3, 'k' FROM gold_t GROUP BY g
SELECT sum(1), max(1) FROM gold_none
SELECT g, count(*) FROM gold_none GROUP BY g
SELECT count(*), sum(2)
SELECT g, sum(DISTINCT n), avg(DISTINCT x), count(*) FILTER (WHERE ok), sum(n) FILTER (WHERE n > 3), max(x) FILTER (WHERE false), count(DISTINCT n) FILTER (WHERE id > 1) FROM gold_t GROUP BY g
SELECT g, sum(CASE WHEN ok THEN 1 ELSE 0 END) * 1.0 / count(*), avg(CASE WHEN ok THEN 1.0 END), max(n) - min(n), round(avg(x), 2) FROM gold_t GROUP BY 1
SELECT quantile_cont(x, 0.9), quantile_disc(x, 0.5), quantile_disc(n, 0.99), quantile_disc(n, 0), quantile_disc(id, 1), median(id), corr(n, x), variance(x) FROM gold_t
SELECT g, percentile_cont(0.25) WITHIN GROUP (ORDER BY x), percentile_disc(0.5) WITHIN GROUP (ORDER BY n) FROM gold_t GROUP BY g
SELECT quantile_disc(k, 0.07), quantile_disc(k, 0.14), quantile_disc(k, 0.28), quantile_disc(k, 0.56) FROM (SELECT a.id * 25 + b.id * 5 + c.id AS k FROM gold_u a, gold_u b, gold_u c WHERE a.id < 5)
SELECT g, arg_max(s, id), arg_min(id, x), max_by(n, id), first(n ORDER BY id DESC), last(n ORDER BY id), any_value(x ORDER BY id) FROM gold_t GROUP BY g
SELECT g, array_agg(n ORDER BY id DESC), string_agg(s, '|' ORDER BY s), list(DISTINCT n ORDER BY n), string_agg(DISTINCT g, ',') , array_agg(id ORDER BY id) FILTER (WHERE ok) FROM gold_t GROUP BY g
SELECT g, string_agg(s, '|' ORDER BY n DESC, id) FILTER (WHERE id > 1), arg_min(id, n ORDER BY id), first(id ORDER BY x NULLS FIRST, id) FROM gold_t GROUP BY g
SELECT id, arg_max(s, id) OVER (PARTITION BY g), string_agg(s, '|' ORDER BY n, id) OVER (PARTITION BY ok) FROM gold_t
SELECT array_agg(n ORDER BY id), string_agg(id, ',' ORDER BY x DESC, id), arg_max(g, n) FROM gold_t
SELECT upper(g) AS key, n > 3, count(*) FROM gold_t GROUP BY key, n > 3
SELECT upper(t.g), length(g), count(*) FROM gold_t t GROUP BY g
SELECT n % 2 + 1, n % 2, sum(n) FROM gold_t GROUP BY n % 2
SELECT lower(g), ok, max(n), 1 FROM gold_t GROUP BY ALL
SELECT count(*) FROM gold_t GROUP BY g, g
SELECT g FROM gold_t GROUP BY g HAVING count(*) > 1 AND max(n) > 3
SELECT upper(g) AS g, count(*) FROM gold_t GROUP BY g HAVING g = 'a'
SELECT g, sum(n) AS n FROM gold_t GROUP BY g HAVING n > 3
SELECT g, sum(n) AS n, max(n) FROM gold_t GROUP BY g ORDER BY -sum(n), g
SELECT count(*) FROM gold_t HAVING count(*) > 100
SELECT count(*) AS c FROM gold_t HAVING c > 1 ORDER BY c
SELECT g FROM gold_t GROUP BY g ORDER BY count(*) DESC, g
SELECT g, count(*) FROM gold_t -- refused: GROUP BY
SELECT id FROM gold_t WHERE count(*) > 1 -- refused: HAVING
SELECT sum(count(*)) FROM gold_t -- refused: subquery
SELECT g, count(*) FROM gold_t GROUP BY ROLLUP (g) -- refused: DuckDB

-- Order, limits and duplicates
SELECT id, n FROM gold_t ORDER BY n DESC, id
SELECT id FROM gold_t ORDER BY n NULLS FIRST, x DESC NULLS FIRST, 1
SELECT g, n FROM gold_t ORDER BY ALL
SELECT id FROM gold_t ORDER BY n DESC, id LIMIT 3 OFFSET 1
SELECT id FROM gold_t ORDER BY x, id LIMIT 8
SELECT id FROM gold_t ORDER BY id OFFSET 7
SELECT id FROM gold_t ORDER BY id FETCH FIRST 2 ROWS ONLY
SELECT id FROM gold_t LIMIT 0
SELECT -id AS id FROM gold_t ORDER BY id
SELECT -id AS id FROM gold_t ORDER BY id + 0
SELECT -id AS id FROM gold_t WHERE id > 6
SELECT -id AS id FROM gold_t t ORDER BY t.id
SELECT count(*) FROM (SELECT * FROM gold_t LIMIT 4)
SELECT * FROM (SELECT id FROM gold_t ORDER BY id DESC LIMIT 4) WHERE id < 8 ORDER BY id
SELECT DISTINCT g, ok FROM gold_t
SELECT DISTINCT g FROM gold_t ORDER BY g DESC LIMIT 2
SELECT DISTINCT 1 FROM gold_t
SELECT DISTINCT count(*) FROM gold_t GROUP BY g
SELECT DISTINCT ON (g) id, n FROM gold_t ORDER BY g, n DESC, id

-- Joins
SELECT t.id, u.id FROM gold_t t JOIN gold_u u ON t.g = u.g
SELECT * FROM gold_t t LEFT JOIN gold_u u ON u.g = t.g
SELECT t.id, u.id, t.g, u.g FROM gold_t t RIGHT JOIN gold_u u ON t.g = u.g
SELECT t.id, u.id, t.g, u.g FROM gold_t t FULL JOIN gold_u u ON t.g = u.g
SELECT t.id, u.id FROM gold_t t LEFT JOIN gold_u u ON t.n > u.m
SELECT t.id, u.id FROM gold_t t LEFT JOIN gold_u u ON t.g = u.g AND t.n > u.m
SELECT t.id, u.id FROM gold_t t LEFT JOIN gold_u u ON t.g = u.g AND u.m = 5
SELECT t.id, u.id FROM gold_t t LEFT JOIN gold_u u ON t.g = u.g AND t.ok
SELECT t.id, u.id FROM gold_t t RIGHT JOIN gold_u u ON t.g = u.g AND t.n < u.m
SELECT t.id, u.id FROM gold_t t FULL JOIN gold_u u ON t.g = u.g AND t.n <> 10
SELECT t.id, u.id FROM gold_t t LEFT JOIN gold_u u ON t.g = u.g OR t.n = u.m
SELECT t.id, u.id FROM gold_t t LEFT JOIN gold_u u ON t.g IS NOT DISTINCT FROM u.g
SELECT t.id, u.id FROM gold_t t LEFT JOIN gold_u u ON false
SELECT t.id, u.id FROM gold_t t JOIN gold_u u ON t.n BETWEEN u.id AND u.m
SELECT t.id, u.id FROM gold_t t JOIN gold_u u ON t.x * 2 = u.m AND upper(t.g) = upper(u.g)
SELECT t.id, e.id FROM gold_t t LEFT JOIN gold_none e ON t.id = e.id
SELECT t.id FROM gold_t t LEFT JOIN gold_u u ON t.g = u.g WHERE u.id IS NULL
SELECT t.id, u.id FROM gold_t t FULL JOIN gold_u u ON t.g = u.g WHERE coalesce(u.m, 0) < 10
SELECT t.id, u.one FROM gold_t t LEFT JOIN (SELECT g, 1 AS one FROM gold_u) u ON t.g = u.g
SELECT t.id, count(u.id), sum(u.m) FROM gold_t t LEFT JOIN gold_u u ON u.m < t.n GROUP BY t.id
SELECT * FROM gold_t JOIN gold_u USING (g)
SELECT g, t.g, u.g FROM gold_t t FULL JOIN gold_u u USING (g)
SELECT * FROM gold_t RIGHT JOIN gold_u USING (g, id)
SELECT * FROM gold_t NATURAL JOIN gold_u
SELECT u.*, t.id FROM gold_t t, gold_u u WHERE t.n = u.m
SELECT count(*) FROM gold_t CROSS JOIN gold_u
SELECT a.id, b.id, c.id FROM gold_u a JOIN gold_u b ON a.id = b.id + 1 LEFT JOIN gold_u c ON c.id = b.id - 1 AND c.g = b.g
SELECT a.id, b.id, c.id FROM gold_u a, gold_t b, gold_u c WHERE a.id = c.id + 1 AND c.m = b.n
SELECT t.id FROM gold_t t SEMI JOIN gold_u u ON t.g = u.g
SELECT t.id FROM gold_t t ANTI JOIN gold_u u ON t.g = u.g AND t.n > u.m
SELECT id FROM gold_t t JOIN gold_u u ON t.g = u.g -- refused: t.id
SELECT m FROM gold_t ASOF JOIN gold_u ON n >= m -- refused: Line: 1
SELECT m FROM gold_t POSITIONAL JOIN gold_u -- refused: DuckDB

-- Subqueries
SELECT id FROM gold_t WHERE n IN (SELECT m FROM gold_u)
SELECT id FROM gold_t WHERE n NOT IN (SELECT m FROM gold_u)
SELECT id FROM gold_t WHERE n NOT IN (SELECT m FROM gold_u WHERE m IS NOT NULL)
SELECT id, n IN (SELECT m FROM gold_u), n NOT IN (SELECT n FROM gold_none), x IN (SELECT id - 1 FROM gold_u), 3 IN (SELECT m FROM gold_u) FROM gold_t
SELECT id, n NOT IN (SELECT m + 5 FROM gold_u u WHERE u.g = t.g) FROM gold_t t
SELECT id FROM gold_t WHERE x = (SELECT max(x) FROM gold_t) OR n < (SELECT avg(m) FROM gold_u)
SELECT (SELECT count(*) FROM gold_t) - (SELECT count(*) FROM gold_u), (SELECT n FROM gold_none)
SELECT g, count(*) / (SELECT count(*) FROM gold_t) FROM gold_t GROUP BY g HAVING count(*) >= (SELECT min(id) + 1 FROM gold_u)
SELECT id FROM gold_t t WHERE EXISTS (SELECT 1 FROM gold_u u WHERE u.g = t.g AND u.m > t.n)
SELECT id FROM gold_t t WHERE NOT EXISTS (SELECT * FROM gold_u WHERE g = t.g) OR EXISTS (SELECT 1 FROM gold_none)
SELECT id, (SELECT count(*) FROM gold_u u WHERE u.g = t.g), (SELECT sum(m) FROM gold_u WHERE m < n) FROM gold_t t
SELECT id FROM gold_t t WHERE n = (SELECT max(n) FROM gold_t WHERE g = t.g)
SELECT id, (SELECT label FROM gold_u u WHERE u.m <= t.n ORDER BY m DESC LIMIT 1) FROM gold_t t
SELECT id, (SELECT count(*) FROM gold_u u WHERE u.g IS NOT DISTINCT FROM t.g), (SELECT t.n + 1) FROM gold_t t
SELECT g, (SELECT max(m) FROM gold_u u WHERE u.g = t.g), sum((SELECT 2)) FROM gold_t t GROUP BY g
SELECT id FROM gold_t WHERE g IN (SELECT g FROM gold_u WHERE m IN (SELECT n FROM gold_t) UNION SELECT 'c')
WITH a AS (SELECT g, avg(x) AS mean FROM gold_t GROUP BY g), b(top) AS (SELECT max(mean) FROM a) SELECT g FROM a, b WHERE mean = top
WITH gold_t AS (SELECT 1 AS id) SELECT * FROM gold_t
WITH a AS (SELECT id FROM gold_u) SELECT * FROM a x JOIN a y ON x.id < y.id JOIN (WITH a AS (SELECT 2 AS id) SELECT * FROM a) z ON z.id = x.id
SELECT (SELECT max(t.n)) FROM gold_t t -- refused: move it out
SELECT (SELECT id FROM gold_u) -- refused: 5 rows
SELECT id FROM gold_t WHERE n > ALL (SELECT m FROM gold_u) -- refused: DuckDB
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 3) SELECT * FROM r -- refused: DuckDB

-- Set operations
SELECT g FROM gold_t UNION SELECT g FROM gold_u ORDER BY g
SELECT x FROM gold_t UNION ALL SELECT m FROM gold_u UNION ALL SELECT NULL ORDER BY 1 DESC LIMIT 6
SELECT 'n' AS what, count(*) FROM gold_t UNION ALL SELECT 'sum', sum(x) FROM gold_t
SELECT g FROM gold_t INTERSECT SELECT g FROM gold_u
SELECT g, n FROM gold_t EXCEPT SELECT g, m FROM gold_u
SELECT id FROM gold_u UNION SELECT id FROM gold_t INTERSECT SELECT 9
(SELECT id FROM gold_t ORDER BY id DESC LIMIT 2) UNION ALL (SELECT id FROM gold_u ORDER BY id LIMIT 1)
SELECT count(*) FROM (SELECT id, g FROM gold_t UNION ALL SELECT m, label FROM gold_u)
SELECT g FROM gold_t EXCEPT ALL SELECT g FROM gold_u -- refused: DuckDB

-- Windows
SELECT id, row_number() OVER (ORDER BY n DESC, id), row_number() OVER (PARTITION BY g ORDER BY x NULLS FIRST, id DESC) FROM gold_t
SELECT id, rank() OVER w, dense_rank() OVER w, percent_rank() OVER w, cume_dist() OVER w FROM gold_t WINDOW w AS (ORDER BY n)
SELECT id, rank() OVER (w ORDER BY n DESC), dense_rank() OVER (w ORDER BY ok, x DESC), ntile(3) OVER (w ORDER BY id), ntile(4) OVER (ORDER BY id) FROM gold_t WINDOW w AS (PARTITION BY g)
SELECT id, count(*) OVER (), sum(n) OVER (), sum(1) OVER (), n / sum(n) OVER (PARTITION BY g), avg(x) OVER (PARTITION BY g), count(DISTINCT n) OVER (PARTITION BY g), median(x) OVER (PARTITION BY ok) FROM gold_t
SELECT id, sum(n) OVER w, count(*) OVER w, count(x) OVER w, avg(x) OVER w, min(x) OVER w, max(n) OVER w FROM gold_t WINDOW w AS (ORDER BY n)
SELECT id, sum(x) OVER w, avg(n) OVER w, max(ts) OVER w, count(*) FILTER (WHERE ok) OVER w FROM gold_t WINDOW w AS (PARTITION BY g ORDER BY id DESC ROWS UNBOUNDED PRECEDING)
SELECT id, sum(n) OVER w, avg(x) OVER w, min(n) OVER w, count(*) OVER w FROM gold_t WINDOW w AS (ORDER BY id ROWS BETWEEN 2 PRECEDING AND CURRENT ROW)
SELECT id, sum(n) OVER w, max(x) OVER w FROM gold_t WINDOW w AS (PARTITION BY g ORDER BY id ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING)
SELECT id, lag(n) OVER w, lead(s, 2) OVER w, lag(n, 1, -1) OVER w, ts - lag(ts) OVER w, lag(1) OVER w FROM gold_t WINDOW w AS (PARTITION BY g ORDER BY id)
SELECT id, first_value(x) OVER w, last_value(x) OVER w, last_value(id) OVER (w ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) FROM gold_t WINDOW w AS (PARTITION BY g ORDER BY id DESC)
SELECT g, count(*) * 100 / sum(count(*)) OVER (), rank() OVER (ORDER BY sum(n) DESC), sum(max(n)) OVER (ORDER BY g) FROM gold_t GROUP BY g
SELECT id FROM gold_t QUALIFY row_number() OVER (PARTITION BY g ORDER BY id DESC) = 1
SELECT id, rank() OVER (ORDER BY x) AS place FROM gold_t WHERE id > 1 QUALIFY place <= 3 AND id > 4
SELECT id, row_number() OVER (ORDER BY id) AS n FROM gold_t QUALIFY n = 3
SELECT id FROM (SELECT *, row_number() OVER (PARTITION BY g ORDER BY id) AS place FROM gold_t) WHERE place = 2 AND id > 2
SELECT id, sum(id) OVER (ORDER BY id DESC) FROM gold_t ORDER BY id LIMIT 2
SELECT DISTINCT g, max(n) OVER (PARTITION BY g) FROM gold_t
SELECT row_number() OVER () FROM gold_t
SELECT id, first(n) OVER w, last(s) OVER w, any_value(x) OVER w, string_agg(s, '+') OVER w, list(coalesce(s, '?')) OVER w FROM gold_t WINDOW w AS (PARTITION BY g ORDER BY id DESC ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
SELECT DISTINCT first(n) OVER w, last(n) OVER w, arg_max(n, 1) OVER w IS NULL FROM (VALUES (2, 5), (1, 7), (4, 6), (3, 9)) v(k, n) WINDOW w AS (ORDER BY k ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
SELECT g, first(sum(id)) OVER (ORDER BY g DESC ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) FROM gold_t GROUP BY g
SELECT g, first(n), last(n), string_agg(s, '+') FROM (SELECT * FROM gold_t ORDER BY id DESC) GROUP BY g
SELECT id, first(n) OVER (), lag(n) OVER (), row_number() OVER () FROM (SELECT * FROM gold_t ORDER BY id DESC)
SELECT row_number() OVER (ORDER BY id), sum(n) OVER (PARTITION BY g ORDER BY id), count(*) OVER () FROM gold_none
SELECT sum(n) OVER (ORDER BY n RANGE BETWEEN 1 PRECEDING AND CURRENT ROW) FROM gold_t -- refused: DuckDB
SELECT median(n) OVER (ORDER BY id) FROM gold_t -- refused: DuckDB
SELECT lag(n IGNORE NULLS) OVER (ORDER BY id) FROM gold_t -- refused: DuckDB
SELECT id FROM gold_t WHERE row_number() OVER () = 1 -- refused: QUALIFY

-- Only reading, and only the lake
SELECT * FROM read_parquet('x.parquet') -- refused: only the lake's tables
SELECT 1 WHERE 1 IN (SELECT * FROM read_csv('benchlake.toml')) -- refused: only the lake's tables
SELECT * FROM 'x.parquet' -- refused: no table
DELETE FROM gold_t -- refused: only SELECT
CREATE TABLE x AS SELECT 1 -- refused: only SELECT
SELECT * INTO x FROM gold_t -- refused: models/
SELECT 1; SELECT 2 -- refused: one SELECT
SELECT lable FROM gold_u -- refused: did you mean label?
SELECT * FROM gold_nome -- refused: did you mean gold_none?
SELECT medain(n) FROM gold_t -- refused: did you mean median?
SELECT g, geomean(n) FROM gold_t GROUP BY g -- refused: unknown function geomean
SELECT geomean(n) OVER (ORDER BY id) FROM gold_t -- refused: unknown function geomean
SELECT list_transform(tags, t -> t) FROM gold_t -- refused: unknown function list_transform
SELECT abs(n) OVER () FROM gold_t -- refused: abs over a window

-- The share of requests whose first token came within a second, per system and load.
SELECT
    s.system,
    s.max_concurrency,
    count(*) AS n_requests,
    round(count(*) FILTER (WHERE r.ttft_ms <= 1000) / n_requests, 3) AS within_a_second_share
FROM silver_sweep_requests r
JOIN silver_sweep_summaries s USING (run_id)
GROUP BY s.system, s.max_concurrency
ORDER BY s.system, s.max_concurrency

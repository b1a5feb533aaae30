-- How often a cold start took more than a minute, per engine and GPU.
SELECT
    engine,
    gpu_model,
    count(*) AS n_cold_starts,
    count(*) FILTER (WHERE delay_ms > 60000) AS n_over_a_minute,
    round(n_over_a_minute / n_cold_starts, 3) AS over_a_minute_share,
    max(delay_ms) AS slowest_ms
FROM gold_coldstart_events
GROUP BY engine, gpu_model
ORDER BY engine, gpu_model

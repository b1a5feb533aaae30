-- No load test has a median above its 99th percentile.
SELECT source_file, system, ttft_ms_p50, ttft_ms_p99, e2e_ms_p50, e2e_ms_p99
FROM gold_sweep_latency
WHERE ttft_ms_p50 > ttft_ms_p99 OR e2e_ms_p50 > e2e_ms_p99

-- No rows.
SELECT * FROM gold_t WHERE id < 0

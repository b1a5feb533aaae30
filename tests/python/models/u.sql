-- The other side of joins: a repeated key, a null key, and one that matches nothing.
SELECT * FROM (VALUES (1, 'a', 5, 'one'), (2, 'a', 20, 'two'), (3, 'b', NULL, 'three'), (4, NULL, 3, NULL), (5, 'z', 10, 'five'))
    AS v(id, g, m, label)

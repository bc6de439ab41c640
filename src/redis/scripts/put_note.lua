#!lua flags=allow-oom
-- KEYS: a note. ARGV: its text, and its TTL in milliseconds.
return redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])

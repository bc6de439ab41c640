#!lua flags=allow-oom
-- KEYS: a key's misses. ARGV: the fill window, and how long a miss is remembered, in milliseconds.
-- No guard holds this witness, so the next miss takes all that are open for suspects.
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
redis.call('HSET', KEYS[1], 'format', 2, 'witness', 'none', 'ends', now + ARGV[1])
redis.call('HINCRBY', KEYS[1], 'open', 1)
redis.call('PEXPIRE', KEYS[1], ARGV[2])

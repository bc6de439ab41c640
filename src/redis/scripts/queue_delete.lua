#!lua flags=allow-oom
-- KEYS: the queue. ARGV: the entry, its delay in milliseconds, and the most entries. Returns 0 if the queue is full.
if redis.call('ZCARD', KEYS[1]) >= tonumber(ARGV[3]) then
  return 0
end
local time = redis.call('TIME')
return redis.call('ZADD', KEYS[1], time[1] * 1000 + math.ceil(time[2] / 1000) + ARGV[2], ARGV[1])

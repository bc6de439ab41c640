#!lua flags=allow-oom
-- KEYS: those of BacklogKeys. ARGV: an id. Returns 1 if it was there.
local state, _, _, dead, latest = unpack(KEYS)
local letter = redis.call('XRANGE', dead, ARGV[1], ARGV[1])[1]
if not letter then
  return 0
end
local key, write = letter[2][4], letter[2][6]
if redis.call('HGET', latest, key) == ARGV[1] then
  redis.call('HDEL', latest, key)
end
redis.call('HINCRBY', state, 'bytes', -#key - #write - 128)
return redis.call('XDEL', dead, ARGV[1])
